// Shows the view that the address names, as in #mood, or #past/VISIT/TURN for one conversation.

import { byId } from "./dom.js";
import { attempt } from "./problems.js";

const decoded = (step) => {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
};

export class Views {
  #views;
  #asked = 0;
  /** How far each view was scrolled, to come back to. */
  #places = {};
  current = "talk";

  /** Each view is a function of the address's further steps, and of whether it is being shown `again`. */
  constructor(views) {
    this.#views = views;
    addEventListener("hashchange", () => {
      const main = document.querySelector("main");
      this.#places[this.current] = main.scrollTop;
      attempt(() => this.show({ again: false }));
      main.scrollTop = (this.current !== "visit" && this.#places[this.current]) || 0;
      const start = this.current === "talk" ? byId("talk") : byId(`view-${this.current}`).querySelector("h1");
      start.focus({ preventScroll: true });
    });
  }

  async show({ again = true } = {}) {
    const [name, ...steps] = location.hash.slice(1).split("/").map(decoded);
    const tab = Object.hasOwn(this.#views, name) && name !== "visit" ? name : "talk";
    this.current = tab === "past" && steps[0] ? "visit" : tab;
    for (const view of Object.keys(this.#views)) byId(`view-${view}`).hidden = view !== this.current;
    for (const link of document.querySelectorAll(".top a")) link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
    const [asked, main] = [++this.#asked, document.querySelector("main")];
    main.ariaBusy = true;
    try {
      await this.#views[this.current](steps, { again });
    } finally {
      if (asked === this.#asked) main.ariaBusy = false;
    }
  }

  /** Take the person's words out of the views that are not in sight. Each is filled again when it is opened. */
  emptyOthers() {
    document.querySelectorAll(".sheet[hidden] [data-filled]").forEach((node) => node.replaceChildren());
  }
}
