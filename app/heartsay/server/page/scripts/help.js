// Where to find a person: the card that the server raises, and the line for when Heartsay cannot answer.

import { byId, html } from "./dom.js";
import { keep, recall } from "./stored.js";

const KEY = "heartsay-help";
const DIRECTORY = "findahelpline.com";

/** After this long without an answer, the person should not be left waiting with nothing. */
export const SLOW_SECONDS = 3;

/** The region's crisis line, once the server has given it. */
let general = {
  text: `You can find a crisis line on ${DIRECTORY}. If anyone is in danger, please call your local emergency number.`,
  numbers: [],
};
/** What is keeping Heartsay from answering. */
const troubles = new Set();
/** The messages on the card, newest first, and the texts of those that the person has closed. */
let card = { open: [], closed: [] };
/** Whose card it is. A guest's is never stored. */
let owner = null;
/** The timer of a card whose guest has left. */
let lingering = null;

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function link(part) {
  if (part !== DIRECTORY) return html("a", { href: `tel:${part.replace(/[^\d+]/g, "")}` }, part);
  // Another site would be a way out of a kiosk.
  if (document.body.matches(".kiosk")) return html("strong", {}, part);
  return html("a", { href: `https://${part}`, target: "_blank", rel: "noreferrer" }, part);
}

function linked({ text, numbers = [] }) {
  // The longest first, as one number may begin another.
  const parts = [DIRECTORY, ...numbers.filter(Boolean)].sort((one, other) => other.length - one.length);
  const pattern = new RegExp(`(?<!\\d)(${parts.map(literal).join("|")})(?!\\d)`);
  return text.split(pattern).map((part, at) => (at % 2 ? link(part) : part));
}

function fill(node, ...children) {
  const fresh = html("div", {}, ...children);
  // An alert is read out again at any change, and a link that is replaced loses its press.
  if (fresh.textContent !== node.textContent) node.replaceChildren(...fresh.childNodes);
}

function show() {
  byId("crisis").hidden = !card.open.length;
  fill(
    byId("crisis-text"),
    card.open.map((message) => html("p", {}, linked(message))),
  );
  // A dialog that covers the page has its own copy.
  for (const line of document.querySelectorAll(".lifeline")) {
    const onCard = !line.closest("dialog") && card.open.some(({ text }) => text === general.text);
    line.hidden = !troubles.size || onCard;
    fill(line, line.hidden ? [] : [html("strong", {}, "Need help now? "), ...linked(general)]);
  }
}

function change(next) {
  card = next;
  if (owner) keep(KEY, card.open.length || card.closed.length ? JSON.stringify({ owner, card }) : null, false);
  show();
}

function stopLingering() {
  if (lingering === null) return;
  clearTimeout(lingering);
  lingering = null;
  change({ open: [], closed: [] });
}

function close() {
  stopLingering();
  change({ open: [], closed: [...new Set([...card.closed, ...card.open.map(({ text }) => text)])] });
  [...document.querySelectorAll("#talk, #begin, .sheet h1")].find((each) => each.offsetParent)?.focus();
}

/** Take the `help` of /v1/me. */
export function learnCrisisLine(help) {
  general = help ?? general;
  show();
}

/** Say whether `source` is failing. The crisis line is on screen while anything is. */
export function trouble(source, failing) {
  if (troubles.has(source) === failing) return;
  troubles[failing ? "add" : "delete"](source);
  show();
}

/** Show a `crisis` message. One that only repeats an earlier danger does not undo the closing of its card. */
export function raiseCard({ text, numbers }, { repeated }) {
  if (repeated && card.closed.includes(text)) return;
  stopLingering();
  const others = card.open.filter((message) => message.text !== text);
  change({ open: [{ text, numbers }, ...others], closed: card.closed.filter((each) => each !== text) });
  byId("help").scrollTop = 0;
}

/** Keep the card across reloads of this tab, and bring back one that was this user's. */
export function keepCardFor(user) {
  owner = user;
  const kept = JSON.parse(recall(KEY));
  change(kept?.owner === user ? kept.card : card);
}

/** Drop the note of which cards were closed. An open one stays. */
export function forgetClosedCards() {
  change({ ...card, closed: [] });
}

/** Leave nothing for whoever uses this tab next. */
export function forgetCard() {
  owner = null;
  keep(KEY, null);
}

/** The guest has left, or is dialling: take their card down after this long. */
export function lingerCard(seconds) {
  forgetClosedCards();
  if (card.open.length) lingering ??= setTimeout(stopLingering, seconds * 1000);
}

byId("crisis-close").onclick = close;
for (const name of ["online", "offline"]) addEventListener(name, () => trouble("network", name === "offline"));
