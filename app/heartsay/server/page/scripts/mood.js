// The charts of the Mood view: the latest conversation turn by turn, and the last weeks day by day.

import { ask, own } from "./api.js";
import { byId, html } from "./dom.js";
import { legend, moodChart, moodTable, pointsOfTurns } from "./mood-chart.js";
import { DEVICE_ZONE, count, date, zoneInUse } from "./words.js";

const WEEKS = 12;
// With more days than this, a point stands for a week.
const MOST_DAYS = 21;
// Pixels that the label of a tick needs.
const TICK_WIDTH = 85;
const HEIGHT = 220;

const empty = (text) => html("p", { class: "empty" }, text);

function figure(target, points, title, heading, caption) {
  const [room, ticks] = [target.clientWidth / TICK_WIDTH, []];
  for (const point of points) if (!ticks.length || point.at - ticks.at(-1).at >= 1 / room) ticks.push(point);
  const chart = moodChart(points, { title, height: HEIGHT, ticks });
  target.replaceChildren(
    html("p", { class: "soft small" }, caption),
    chart,
    legend(points),
    moodTable(points, heading),
  );
}

export function showMoodNow(turns) {
  const [target, points] = [byId("mood-now"), pointsOfTurns(turns)];
  if (!points.length)
    return target.replaceChildren(empty("Once we’ve talked, each of your turns will be a point here."));
  figure(target, points, "Mood in the latest conversation", "Turn", "Each point is one of your turns.");
}

export async function showMoodOverWeeks() {
  const target = byId("mood-weeks");
  const query = new URLSearchParams({ weeks: WEEKS, timezone: DEVICE_ZONE });
  const { first, days, weeks } = await ask("GET", `${own("mood")}?${query}`);
  if (!days.length) return target.replaceChildren(empty(`I remember no conversations since ${date(first)}.`));
  const [spells, unit, heading] = days.length > MOST_DAYS ? [weeks, "week", "Week of"] : [days, "day", "Day"];
  const [from, to] = [new Date(spells[0].start), new Date(spells.at(-1).start)];
  const points = spells.map((spell) => ({
    at: spells.length > 1 ? (new Date(spell.start) - from) / (to - from) : 0.5,
    value: spell.valence,
    family: spell.family,
    feeling: `mostly ${spell.family}, over ${count(spell.turns, "turn")}`,
    name: date(spell.start, { weekday: undefined }),
  }));
  const period = `This week and the ${WEEKS} before it, since ${date(first)}.`;
  const caption = `Each point is a ${unit}, in ${zoneInUse()} time. ${period}`;
  figure(target, points, "Mood over the weeks", heading, caption);
}
