// Forgetting shows everything that will go, asks, and then has every tab drop the words.

import { ask, own } from "./api.js";
import { announce, answerTo, byId, html } from "./dom.js";
import { NAME } from "./words.js";

const tabs = new BroadcastChannel("heartsay-forgotten");
let dropWords = () => {};

const listed = ({ words, replies }) =>
  html(
    "ul",
    {},
    [...words, ...replies.map((text) => `${NAME}: ${text}`)].map((text) => html("li", {}, text)),
  );

async function confirmed(title, text, verb) {
  byId("confirm-title").textContent = title;
  byId("confirm-text").replaceChildren(...[text].flat());
  byId("confirm-yes").textContent = verb;
  const answer = await answerTo(byId("confirm"));
  byId("confirm-text").textContent = "";
  return answer === "yes";
}

/** `listener({erased})` takes down and reloads whatever shows the person's words. */
export function whenForgotten(listener) {
  dropWords = listener;
  tabs.onmessage = ({ data }) => listener(data);
}

/** Something has gone from the server. */
export async function forgotten({ erased = false } = {}) {
  tabs.postMessage({ erased });
  await dropWords({ erased });
  announce(erased ? "Everything is erased." : "Forgotten.");
}

/** `path` is that of a memory, a turn or a visit. */
export async function forget(path, title) {
  const { related, shown, ...going } = await ask("GET", `${path}/forgetting`);
  const also = html("input", { type: "checkbox" });
  const offer = related.words.length
    ? [html("label", {}, also, "Forget these related words too"), listed(related)]
    : [];
  if (!(await confirmed(title, ["This goes for good:", listed(going), ...offer], "Forget"))) return;
  await ask("DELETE", `${path}?shown=${shown}&related=${also.checked}`);
  await forgotten();
}

export async function erase() {
  const text =
    "Every conversation, memory, reminder and setting of yours goes for good. You may want to export them first.";
  if (!(await confirmed("Erase everything?", text, "Erase all"))) return;
  await ask("DELETE", own("memories"));
  await forgotten({ erased: true });
}
