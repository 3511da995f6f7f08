// Something calm to watch in a paced exercise: a circle that swells and settles with the breath.

import { byId } from "./dom.js";

const CUES = { in: "Breathe in", out: "Breathe out", notice: "Just notice" };

export class Pacer {
  /** The steps to come, which arrive well ahead of their sound. */
  #steps = [];
  #timer = null;

  /** Take a clause of an exercise. */
  add({ text, seconds, cue }) {
    this.#steps.push({ text, seconds, cue });
    if (this.#timer === null) this.#next();
  }

  stop() {
    clearTimeout(this.#timer);
    this.#steps = [];
    this.#timer = null;
    byId("pacer").hidden = true;
  }

  #next() {
    const step = this.#steps.shift();
    const pacer = byId("pacer");
    this.#timer = step ? setTimeout(() => this.#next(), step.seconds * 1000) : null;
    if (!step) return;
    pacer.hidden = false;
    pacer.style.setProperty("--seconds", `${step.seconds}s`);
    pacer.dataset.cue = step.cue ?? "";
    byId("pacer-cue").textContent = CUES[step.cue] ?? "";
    byId("pacer-text").textContent = step.text;
  }
}
