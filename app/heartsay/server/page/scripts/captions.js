// The conversation in writing. Words appear as they are said, and a finished turn then puts them right.

import { html } from "./dom.js";
import { Exchange } from "./exchange.js";
import { letters } from "./words.js";

// Within this many pixels of the end, the reader is following along, and has not scrolled back.
const FOLLOWING = 40;

export class Captions {
  #log;
  #buttons;
  /** Whose words are being heard, if they are not the person's. */
  speaker = null;
  #hearing = null;
  /** Exchanges whose turn has not been reported yet, oldest first. */
  #open = [];
  #answering = null;
  #scrolledBack = false;
  #unsent = html("div", { class: "unsent" });

  /** `buttons(turn)` gives what goes under a finished turn. */
  constructor(log, buttons = () => []) {
    this.#log = log;
    this.#buttons = buttons;
    let top = 0;
    log.onscroll = () => {
      const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < FOLLOWING;
      // Only a move upwards is the reader's doing: the log also grows, and the space for it shrinks.
      if (atEnd || log.scrollTop < top) this.#scrolledBack = !atEnd;
      top = log.scrollTop;
    };
    new ResizeObserver(() => this.#following(() => {})).observe(log);
  }

  transcript({ text, final }) {
    this.#following(() => {
      if (!text) return this.#dropHearing();
      const exchange = (this.#hearing ??= this.#add());
      exchange.say(text, final);
      if (!final) return;
      this.#scrolledBack = false;
      this.#open.push(exchange);
      this.#answering = exchange;
      this.#hearing = null;
    });
  }

  clause(text) {
    this.#following(() => {
      const exchange = (this.#answering ??= this.#add());
      exchange.answer(`${exchange.reply.textContent} ${text}`.trim());
    });
  }

  turn(turn) {
    this.#following(() => {
      const at = this.#open.findIndex((each) => letters(each.said.textContent) === letters(turn.transcript));
      const settled = this.#open.splice(0, Math.max(at, 0) + 1);
      const exchange = settled.pop() ?? this.#add();
      // These were first halves of this turn, answered too soon.
      settled.forEach((each) => each.node.remove());
      if (exchange === this.#answering) this.#answering = null;
      exchange.settle(turn, this.#buttons(turn));
    });
  }

  /** A line that answers no turn, such as a reminder, has ended. */
  rest() {
    if (!this.#open.includes(this.#answering)) this.#answering = null;
  }

  /** Show a typed turn that an earlier line delivered, and whose reply was lost with it. */
  delivered(text) {
    this.#following(() => this.#add().say(text, true));
  }

  /** Show stored turns in place of all that is finished, between any `top` and `bottom`, or else by `adding` to it. */
  restore(turns, { top, bottom, adding = false } = {}) {
    this.#following(() => {
      const nodes = turns.map((turn) => new Exchange().settle(turn, this.#buttons(turn)));
      if (adding) return this.#append(...nodes);
      const underWay = [...this.#open, this.#hearing].map((each) => each?.node);
      const kept = [...this.#log.children].filter((node) => node === this.#unsent || underWay.includes(node));
      this.rest();
      this.#log.replaceChildren(...[top, ...nodes, bottom].filter(Boolean), ...kept);
      this.#scrolledBack = false;
    });
  }

  /** Show the typed turns that the server has not yet taken, after everything else. */
  unsent(texts) {
    this.#following(() => {
      if (!texts.length) return this.#unsent.remove();
      this.#unsent.replaceChildren(
        ...texts.map((text) => html("p", {}, text)),
        html("small", {}, "Waiting to be sent"),
      );
      this.#log.append(this.#unsent);
      this.#scrolledBack = false;
    });
  }

  /** Mark where a call ended. Whatever was under way will not be reported. */
  divide(text, { always = false } = {}) {
    this.#following(() => {
      this.#dropHearing();
      this.#open = [];
      this.#answering = null;
      const last = this.#unsent.isConnected ? this.#unsent.previousSibling : this.#log.lastChild;
      if (always || last?.matches(".exchange")) this.#append(html("p", { class: "divider" }, text));
    });
  }

  clear() {
    this.divide("");
    this.#log.replaceChildren();
  }

  #add() {
    const exchange = new Exchange();
    if (this.speaker) exchange.attribute(this.speaker);
    this.#append(exchange.node);
    return exchange;
  }

  #append(...nodes) {
    // Once the talk has gone on without it, an old conversation is carried on from the Past view.
    this.#log.querySelector(".offer")?.replaceWith(html("p", { class: "divider" }, "A new conversation"));
    if (this.#unsent.isConnected) this.#unsent.before(...nodes);
    else this.#log.append(...nodes);
  }

  #dropHearing() {
    this.#hearing?.node.remove();
    this.#hearing = null;
  }

  #following(change) {
    change();
    if (!this.#scrolledBack) this.#log.scrollTop = this.#log.scrollHeight;
  }
}
