// Push to talk: a switch that turns the talk button into one that is held, by a finger, a mouse, Space or Enter.

import { byId } from "./dom.js";

const KEYS = new Set([" ", "Enter"]);

/** `listener` has `switched()`, `held()` for each change of `held`, and `clicked()` for a click while hands-free. */
export class PushToTalk {
  held = false;
  #listener;

  constructor(listener) {
    this.#listener = listener;
    const button = byId("talk");
    byId("push").onclick = () => (this.on = !this.on);
    let byKey = false;
    button.onclick = ({ detail }) => {
      if (!this.on) listener.clicked();
      // A screen reader clicks without holding anything, so its clicks press and release in turn.
      else if (!detail && !byKey) this.#hold(!this.held);
    };
    button.onpointerdown = (event) => {
      if (!this.on || event.button) return;
      button.setPointerCapture(event.pointerId);
      this.#hold(true);
    };
    button.onlostpointercapture = button.onblur = () => this.release();
    button.onkeydown = button.onkeyup = (event) => {
      if (!this.on || !KEYS.has(event.key)) return;
      event.preventDefault();
      byKey = true;
      setTimeout(() => (byKey = false));
      this.#hold(event.type === "keydown");
    };
    button.oncontextmenu = (event) => void (this.on && event.preventDefault());
  }

  get on() {
    return byId("push").getAttribute("aria-pressed") === "true";
  }

  set on(on) {
    if (on === this.on) return;
    this.release();
    byId("push").setAttribute("aria-pressed", on);
    this.#listener.switched();
  }

  /** What the server should take the button to be. */
  get state() {
    if (!this.on) return "hands_free";
    return this.held ? "press" : "release";
  }

  release() {
    this.#hold(false);
  }

  #hold(held) {
    if (held === this.held) return;
    this.held = held;
    this.#listener.held();
  }
}
