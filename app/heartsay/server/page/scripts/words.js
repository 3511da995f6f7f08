// The server's terms in plain words, and dates as people write them.

/** What the companion is called here: the persona's name, or else Heartsay. */
export const NAME = document.querySelector("meta[name=application-name]").content;

export const FAMILIES = ["joy", "surprise", "neutral", "sadness", "fear", "anger", "disgust"];

export const INTENTS = {
  "listening-first": "To be listened to",
  "validation-seeking": "To hear that the feeling makes sense",
  "de-escalation": "Room to cool down",
  "practical-planning": "Practical help",
  "grief-processing": "Company in grief",
  venting: "To let it out",
  casual: "A chat, or a plain answer",
};

export const TRAJECTORIES = { increasing: "growing", stable: "steady", declining: "easing" };

/** What is left of a text whatever the server does to its spacing, punctuation and terminal colour codes. */
export const letters = (text) => text.toLowerCase().replace(/\x1b\[[\d;]*m|[^\p{L}\p{N}]/gu, "");

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
export const likeliest = (scores) => FAMILIES.reduce((best, each) => (scores[each] > scores[best] ? each : best));

export const DEVICE_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DAY_MS = 24 * 60 * 60 * 1000;
let timeZone = DEVICE_ZONE;

/** Write times in the zone that the person has chosen, or with none, in this device's. */
export function useZone(chosen) {
  try {
    timeZone = Intl.DateTimeFormat("en", { timeZone: chosen ?? DEVICE_ZONE }).resolvedOptions().timeZone;
  } catch {
    timeZone = DEVICE_ZONE; // the server knows a zone that this browser does not
  }
}

export const zoneInUse = () => timeZone.replaceAll("_", " ");

const formats = new Map();

/** A format takes far longer to make than to use, and a list writes hundreds of dates. */
function written(time, locale, options) {
  const key = JSON.stringify([locale, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, options));
  return formats.get(key).format(new Date(time));
}

/** The day on which a time falls, as in 2025-03-09. */
const dateOf = (time) => written(time, "sv", { timeZone });

/** A day of the calendar, such as 2025-03-09, which is the same in every zone. */
export function date(text, parts = {}) {
  const year = text.slice(0, 4) === dateOf(Date.now()).slice(0, 4) ? undefined : "numeric";
  return written(text, "en", { timeZone: "UTC", weekday: "short", day: "numeric", month: "short", year, ...parts });
}

export const day = (time) => date(dateOf(time), { weekday: undefined });
export const clock = (time) => written(time, "en", { timeZone, timeStyle: "short" });

export function longDay(time) {
  const ahead = (new Date(dateOf(time)) - new Date(dateOf(Date.now()))) / DAY_MS;
  return ["Yesterday", "Today", "Tomorrow"][ahead + 1] ?? date(dateOf(time), { weekday: "long", month: "long" });
}
