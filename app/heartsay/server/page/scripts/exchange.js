// One thing said and its reply, as they are shown in the captions and in a past conversation.

import { html } from "./dom.js";
import { NAME } from "./words.js";

export class Exchange {
  said = html("span");
  reply = html("span");
  #who = html("span", { class: "unseen" }, "You: ");
  #bubble = html("p", { class: "said", hidden: "" }, this.#who, this.said);
  #answer = html("p", { class: "reply", hidden: "" }, html("span", { class: "unseen" }, `${NAME}: `), this.reply);
  node = html("div", { class: "exchange" }, this.#bubble, this.#answer);

  /** The words are not the person's own, but this speaker's. */
  attribute(speaker) {
    this.#who.textContent = `${speaker}: `;
    this.#who.className = "speaker";
    this.#bubble.classList.add("other");
  }

  say(text, final) {
    this.said.textContent = text;
    this.#bubble.hidden = !text;
    this.#bubble.classList.toggle("partial", !final);
  }

  answer(text) {
    this.reply.textContent = text;
    this.#answer.hidden = !text;
  }

  /** Show a finished turn, with these buttons under it. */
  settle(turn, buttons = []) {
    if (turn.speaker) this.attribute(turn.speaker);
    this.say(turn.transcript, true);
    this.answer(turn.reply && turn.interrupted ? `${turn.reply}…` : turn.reply);
    const note = turn.interrupted && html("span", { class: "note" }, "Interrupted");
    if (buttons.length || note) this.node.append(html("footer", {}, buttons, note));
    return this.node;
  }
}
