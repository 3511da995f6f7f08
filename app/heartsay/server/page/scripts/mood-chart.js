// A chart of mood, from heavier to lighter, with the same figures in words for those who cannot see it.

import { html, svg } from "./dom.js";
import { FAMILIES, capital } from "./words.js";

const HEAVY = ["sadness", "anger", "fear", "disgust"];
// A lightness nearer to zero than this is called even.
const EVEN = 0.2;
// Percent of the width at each side, so that no point is cut off.
const MARGIN = 4;

/** From -1 to 1: the share of joy, less the shares of the heavy feelings. */
export const lightness = (scores) => (scores.joy ?? 0) - HEAVY.reduce((sum, each) => sum + (scores[each] ?? 0), 0);

const inWords = (value) => (Math.abs(value) < EVEN ? "even" : value > 0 ? "light" : "heavy");

function curve(places) {
  const steps = places.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = places[index];
    return `C${(fromX + x) / 2},${fromY} ${(fromX + x) / 2},${y} ${x},${y}`;
  });
  return `M${places[0]} ${steps.join(" ")}`;
}

/** Each point has `at` from 0 to 1, `value`, `family`, `feeling` and `name`. Each tick has `at` and `name`. */
export function moodChart(points, { title, height, ticks = [] }) {
  const [top, bottom] = [22, height - (ticks.length ? 44 : 22)];
  const x = (at) => MARGIN + at * (100 - 2 * MARGIN);
  const y = (value) => top + ((1 - value) / 2) * (bottom - top);
  const rule = (value, kind = "") => svg("line", { class: `rule ${kind}`, x2: "100%", y1: y(value), y2: y(value) });
  const [first, last] = [points[0], points.at(-1)].map((each) => `${inWords(each.value)} (${each.feeling})`);
  const course = points.length > 1 ? `from ${first} to ${last}` : last;
  return svg(
    "svg",
    { class: "chart", height, role: "img", "aria-label": `${title}: ${course}` },
    [rule(1), rule(0, "middle"), rule(-1)],
    svg("text", { y: top - 9 }, "Lighter"),
    svg("text", { y: bottom + 18 }, "Heavier"),
    ticks.map(({ at, name }) => svg("text", { x: `${x(at)}%`, y: height - 2, "text-anchor": "middle" }, name)),
    svg(
      "svg",
      { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none" },
      svg("path", {
        class: "trend",
        d: curve(points.map((each) => [x(each.at), y(each.value)])),
        "vector-effect": "non-scaling-stroke",
      }),
    ),
    points.map((each) =>
      svg(
        "circle",
        { class: "point", "data-family": each.family, cx: `${x(each.at)}%`, cy: y(each.value), r: 6.5 },
        svg("title", {}, `${each.name}: ${each.feeling}`),
      ),
    ),
  );
}

export function legend(points) {
  const shown = FAMILIES.filter((family) => points.some((each) => each.family === family));
  const entry = (family) => html("li", { class: "feeling", "data-family": family }, capital(family));
  return html("ul", { class: "row legend", "aria-label": "Colours" }, shown.map(entry));
}

export function moodTable(points, heading) {
  const row = (cell, ...texts) =>
    html(
      "tr",
      {},
      texts.map((text) => html(cell, {}, text)),
    );
  const rows = points.map((each) =>
    row("td", each.name, each.feeling, `${inWords(each.value)}, ${each.value.toFixed(2)}`),
  );
  const table = html("table", {}, html("thead", {}, row("th", heading, "Feeling", "Mood")), html("tbody", {}, rows));
  return html("details", {}, html("summary", {}, "Show as a table"), table);
}

export const pointsOfTurns = (turns) =>
  turns
    .filter(({ emotion }) => emotion)
    .map(({ emotion }, index, felt) => ({
      at: felt.length > 1 ? index / (felt.length - 1) : 0.5,
      value: lightness(emotion.unified),
      family: emotion.family,
      feeling: emotion.label,
      name: `Turn ${index + 1}`,
    }));
