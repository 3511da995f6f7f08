// The Memory view: the profile, then everything that is stored, its people and its changes.

import { ask, own } from "./api.js";
import { byId } from "./dom.js";
import { erase } from "./forgetting.js";
import { showGraph } from "./graph.js";
import { MemoryList } from "./memory-list.js";
import { attempt } from "./problems.js";
import { Profile } from "./profile.js";
import { Timeline } from "./timeline.js";

export class MemoryView {
  #profile = new Profile(() => this.show());
  #list = new MemoryList(() => this.show());
  #timeline = new Timeline();
  #asked = 0;

  constructor() {
    byId("erase").onclick = () => attempt(erase);
  }

  async show() {
    const asked = ++this.#asked;
    const { memories, profile, graph, timeline } = await ask("GET", own("overview"));
    if (asked !== this.#asked) return;
    showGraph(byId("graph"), graph, (node) => this.#list.showAbout(node));
    await Promise.all([
      this.#profile.update(profile, memories),
      this.#timeline.show(timeline),
      this.#list.update(memories, graph),
    ]);
  }
}
