// What can be done with a finished turn: ask why, mark its reply, and forget it.

import { ask, own } from "./api.js";
import { html, iconButton } from "./dom.js";
import { forget } from "./forgetting.js";
import { attempt } from "./problems.js";

function why(turn, explain) {
  // Someone in danger does not need a label for how they feel.
  const felt = (turn.risk ?? "none") === "none" && turn.emotion;
  const seemed = html("span", { class: "seemed" }, "You seemed ");
  const feeling =
    felt && html("span", { class: "feeling", "data-family": felt.family }, html("span", {}, seemed, felt.label));
  const onclick = ({ currentTarget }) => attempt(() => explain(turn, currentTarget));
  return html("button", { class: "quiet", onclick }, feeling ? [feeling, "· Why this reply"] : "Why this reply");
}

function marks(turn) {
  const mark = (helpful) =>
    attempt(async () => {
      const marked = { helpful: turn.helpful === helpful ? null : helpful };
      turn.helpful = (await ask("PUT", own("turns", turn.id, "helpful"), marked)).helpful;
      show();
    });
  const up = iconButton("This helped", "helped", () => mark(true));
  const down = iconButton("This did not help", "unhelpful", () => mark(false));
  const show = () => {
    up.ariaPressed = turn.helpful === true;
    down.ariaPressed = turn.helpful === false;
  };
  show();
  return [up, down];
}

/** `explain(turn, button)` shows why. A turn that is not `stored` has only that. */
export function turnButtons(turn, explain) {
  if (!turn.stored) return [why(turn, explain)];
  const remove = () => attempt(() => forget(own("memories", turn.id), "Forget this turn?"));
  const markable = turn.reply && !turn.error;
  const tools = html(
    "span",
    { class: "tools" },
    markable && marks(turn),
    iconButton("Forget this turn", "bin", remove),
  );
  return [why(turn, explain), tools];
}
