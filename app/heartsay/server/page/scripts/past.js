// The Past view: earlier conversations by day, and a search of every word in them.

import { ask, own } from "./api.js";
import { byId, html } from "./dom.js";
import { PagedList } from "./paged-list.js";
import { attempt } from "./problems.js";
import { NAME, clock, count, longDay } from "./words.js";

const AT_A_TIME = 20;
// Characters on each side of what was searched for.
const CONTEXT = 90;

export const visitLink = (...steps) => `#past/${steps.map(encodeURIComponent).join("/")}`;

const row = (heading, href, meta, ...texts) =>
  html(
    "li",
    {},
    heading && html("h2", { class: "eyebrow" }, heading),
    html("a", { class: "card", href }, html("p", { class: "meta" }, meta), html("p", { class: "text" }, ...texts)),
  );

function visitRow({ id, began, turns, family, summary }, heading) {
  const meta = html("span", { class: "feeling", "data-family": family }, `${clock(began)} · ${count(turns, "turn")}`);
  return row(heading, visitLink(id), meta, summary.join(" ") || "A conversation");
}

function foundRow({ id, session, time, role, text, query }, heading) {
  const at = Math.max(0, text.toLowerCase().indexOf(query.toLowerCase()));
  const [start, end] = [Math.max(0, at - CONTEXT), at + query.length];
  return row(
    heading,
    visitLink(session, id),
    `${clock(time)} · ${role === "user" ? "You" : NAME} said`,
    `${start ? "…" : ""}${text.slice(start, at)}`,
    html("mark", {}, text.slice(at, end)),
    `${text.slice(end, end + CONTEXT)}${end + CONTEXT < text.length ? "…" : ""}`,
  );
}

async function visits(offset, limit) {
  const { visits: items, total } = await ask("GET", `${own("visits")}?offset=${offset}&limit=${limit}`);
  return { items, total };
}

const holding = (query) => async (offset, limit) => {
  const { turns, total } = await ask("POST", own("turns", "search"), { query, offset, limit });
  return { items: turns.map((turn) => ({ ...turn, query })), total };
};

export class PastView {
  #query = "";
  #list = new PagedList(byId("visits"), {
    row: (item, heading) => (item.query ? foundRow : visitRow)(item, heading),
    heading: (item) => longDay(item.began ?? item.time),
    size: AT_A_TIME,
  });

  constructor() {
    const search = () => {
      this.#query = byId("past-query").value.trim();
      attempt(() => this.#show());
    };
    byId("past-query").oninput = () => byId("past-query").value || search();
    byId("past-search").onsubmit = (event) => {
      event.preventDefault();
      search();
    };
  }

  show() {
    return this.#show({ keepPlace: true });
  }

  async #show(options) {
    const query = this.#query;
    const total = await this.#list.show(query ? holding(query) : visits, options);
    if (total === null) return;
    const none = query ? "No turn holds those words." : "Conversations that I remember will be listed here.";
    const some = query ? `${count(total, "turn")} found` : count(total, "conversation");
    byId("past-count").textContent = total ? some : none;
  }
}
