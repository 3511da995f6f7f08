// Everything that is stored, to read or search: the facts first, then the person's own words.

import { ask, own } from "./api.js";
import { byId } from "./dom.js";
import { memoryRow } from "./memory-row.js";
import { PagedList } from "./paged-list.js";
import { attempt } from "./problems.js";
import { capital, count } from "./words.js";

const RECALLED = 20;

const memories = (number) => count(number, "memory", "memories");

export class MemoryList {
  #list;
  #facts = [];
  /** What is being looked for: words, or a node of the graph. */
  #query = "";
  #node = null;
  #asked = 0;

  constructor(corrected) {
    this.#list = new PagedList(byId("facts"), { row: (memory) => memoryRow(memory, corrected) });
    byId("query").oninput = () => byId("query").value || this.#narrow("");
    byId("facts-kind").onchange = () => attempt(() => this.#show());
    byId("facts-all").onclick = () => {
      byId("facts-title").focus();
      this.#narrow("");
    };
    byId("search").onsubmit = (event) => {
      event.preventDefault();
      this.#narrow(byId("query").value.trim());
    };
  }

  /** Take the current facts, newest first, and the graph that was made from them. */
  update(facts, graph) {
    this.#facts = facts;
    this.#node &&= graph.nodes.find(({ id }) => id === this.#node.id);
    return this.#show({ keepPlace: true });
  }

  showAbout(node) {
    byId("facts-title").focus();
    this.#narrow("", node);
  }

  #narrow(query, node = null) {
    [this.#query, this.#node] = [query, node];
    byId("query").value = query;
    attempt(() => this.#show());
  }

  /** What is listed ahead of the turns that hold the query as it is written. */
  async #first(kind) {
    if (this.#node) return this.#facts.filter((fact) => this.#node.facts.includes(fact.id));
    const holds = (memory) => memory.text.toLowerCase().includes(this.#query.toLowerCase());
    // Recall goes by meaning and whole words. Someone who is looking for a memory may only type part of one.
    const search = { query: this.#query, k: RECALLED };
    const recalled = this.#query ? (await ask("POST", own("memories", "search"), search)).memories : [];
    const found = [...this.#facts.filter(holds), ...recalled.filter((each) => each.relevant && !holds(each))];
    return found.filter((each) => kind === "all" || (each.kind === "turn") === (kind === "turns"));
  }

  async #show(options) {
    const [asked, kind, query, node] = [++this.#asked, byId("facts-kind").value, this.#query, this.#node];
    const first = await this.#first(kind);
    if (asked !== this.#asked) return;
    const source = async (offset, limit) => {
      const items = first.slice(offset, offset + limit);
      if (node || kind === "facts") return { items, total: first.length };
      const search = { query, role: "user", offset: Math.max(0, offset - first.length), limit };
      const { turns, total } = await ask("POST", own("turns", "search"), search);
      items.push(...turns.map((turn) => ({ ...turn, kind: "turn" })));
      return { items: items.slice(0, limit), total: first.length + total };
    };
    const total = await this.#list.show(source, options);
    if (total === null) return;
    byId("facts-all").hidden = !(query || node);
    byId("facts-count").textContent = this.#summary(total, first.length);
  }

  #summary(total, facts) {
    if (this.#node) return `${memories(total)} about ${capital(this.#node.name)}`;
    if (this.#query) return total ? `${memories(total)} found` : "Nothing matches that.";
    const parts = [facts && count(facts, "fact"), total > facts && `${count(total - facts, "thing")} you said`];
    return total ? `${parts.filter(Boolean).join(", then ")}, newest first` : "Nothing yet.";
  }
}
