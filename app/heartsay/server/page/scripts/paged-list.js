// A list that is shown a page at a time. Reloading it keeps the reader's place, and the rows that have not changed.

import { html } from "./dom.js";
import { attempt } from "./problems.js";

// The most that the server gives at once.
const MOST_A_REQUEST = 100;

/** A source for a list that is all here already. */
export const inPages = (all) => (offset, limit) => ({ items: all.slice(offset, offset + limit), total: all.length });

export class PagedList {
  #list;
  #more = html("button", { class: "more", hidden: "" }, "Show more");
  #options;
  #source;
  #items = [];
  #rows = new Map();
  /** Counts what has been asked for, so that a slow answer cannot replace a later one. */
  #asked = 0;

  /** `row(item, heading)` makes an `li`. It is given `heading(item)` where that differs from the last item's. */
  constructor(list, { row, heading = () => null, size = 25 }) {
    this.#list = list;
    this.#options = { row, heading, size };
    list.dataset.filled = "";
    list.after(this.#more);
    this.#more.onclick = () =>
      attempt(async () => {
        const shown = this.#items.length;
        await this.#fill(this.#items, shown + size);
        this.#focus(shown, {});
      });
  }

  /** `source(offset, limit)` gives `{items, total}`. Gives the total, or null if a later call overtook this. */
  show(source, { keepPlace = false } = {}) {
    this.#source = source;
    return this.#fill([], Math.max(keepPlace ? this.#items.length : 0, this.#options.size));
  }

  async #fill([...items], wanted) {
    const [asked, source] = [++this.#asked, this.#source];
    let page;
    do {
      page = await source(items.length, Math.min(MOST_A_REQUEST, wanted - items.length));
      if (asked !== this.#asked) return null;
      items.push(...page.items);
    } while (page.items.length && items.length < Math.min(wanted, page.total));
    this.#items = items;
    this.#more.hidden = items.length >= page.total;
    this.#draw();
    return page.total;
  }

  #draw() {
    const { row, heading } = this.#options;
    const focused = [...this.#list.children].findIndex((each) => each.contains(document.activeElement));
    const headings = this.#items.map(heading);
    const rows = new Map();
    this.#items.forEach((item, at) => {
      const title = headings[at] === headings[at - 1] ? null : headings[at];
      const key = JSON.stringify([item, title]);
      rows.set(key, this.#rows.get(key) ?? row(item, title));
    });
    this.#rows = rows;
    const wanted = new Set(rows.values());
    [...this.#list.children].filter((each) => !wanted.has(each)).forEach((each) => each.remove());
    [...wanted].forEach((each, at) => {
      const there = this.#list.children[at] ?? null;
      if (each !== there) this.#list.insertBefore(each, there);
    });
    if (focused >= 0 && !this.#list.contains(document.activeElement)) this.#focus(focused, { preventScroll: true });
  }

  #focus(at, options) {
    const target = this.#list.children[at] ?? this.#list.lastElementChild ?? this.#list.closest("section, .sheet");
    target.tabIndex = -1;
    target.focus(options);
  }
}
