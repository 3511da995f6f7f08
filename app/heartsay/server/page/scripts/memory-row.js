// A memory in a list, which can be corrected in place or forgotten.

import { ask, own } from "./api.js";
import { announce, html, iconButton } from "./dom.js";
import { forget } from "./forgetting.js";
import { attempt } from "./problems.js";
import { capital, day } from "./words.js";

export const forgetButton = ({ id, text }) =>
  iconButton(`Forget: ${text}`, "bin", () => attempt(() => forget(own("memories", id), "Forget this?")), "Forget");

function editor(memory, corrected, close) {
  const field = html("textarea", { rows: 2, "aria-label": "The memory, corrected" }, memory.text);
  const problem = html("p", { class: "problem", role: "alert" });
  let saving = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    const text = field.value.trim();
    if (saving) return;
    if (text === memory.text) return close();
    problem.textContent = text ? "" : "Write what is true instead. To remove it, cancel and choose Forget.";
    if (!text) return;
    saving = true;
    try {
      await ask("PATCH", own("memories", memory.id), { text });
    } catch (error) {
      problem.textContent = error.message;
      saving = false;
      return;
    }
    await attempt(corrected);
    announce("Corrected.");
  };
  const cancel = html("button", { type: "button", class: "quiet", onclick: close }, "Cancel");
  const buttons = html("div", { class: "row end" }, cancel, html("button", { class: "primary" }, "Save"));
  const onkeydown = (event) => event.key === "Escape" && close();
  return html("form", { class: "stack", onsubmit, onkeydown }, field, problem, buttons);
}

function notesOn(memory) {
  const notes = [
    memory.kind === "turn" ? "You said" : capital(memory.kind),
    day(memory.time ?? memory.valid_from),
    memory.emotion && memory.emotion !== "neutral" && `felt ${memory.emotion}`,
    memory.past && "no longer so",
  ];
  return notes.filter(Boolean).join(" · ");
}

/** `corrected()` reloads the list. */
export function memoryRow(memory, corrected, notes = notesOn(memory)) {
  const row = html("li");
  const close = () => {
    row.replaceChildren(...shown);
    row.querySelector("button").focus();
  };
  const edit = () => {
    row.replaceChildren(editor(memory, corrected, close));
    row.querySelector("textarea").focus();
  };
  const shown = [
    html("div", {}, html("p", { class: "text" }, memory.text), notes && html("p", { class: "meta" }, notes)),
    memory.kind !== "turn" && !memory.past && iconButton(`Correct: ${memory.text}`, "pencil", edit, "Correct"),
    forgetButton(memory),
  ].filter(Boolean);
  row.append(...shown);
  return row;
}
