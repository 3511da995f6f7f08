// How what is remembered has changed, newest first.

import { ask, own } from "./api.js";
import { byId, html } from "./dom.js";
import { forgetButton } from "./memory-row.js";
import { PagedList } from "./paged-list.js";
import { attempt } from "./problems.js";
import { day } from "./words.js";

const AT_A_TIME = 8;
const CHANGES = {
  learned: "Learned",
  replaced: "Changed",
  ended: "No longer so",
  continues: "Still on your mind",
  grows: "Grew harder",
  eases: "Eased",
  resolves: "Resolved",
};
const FILTERS = {
  all: [],
  changed: ["replaced", "ended"],
  worries: ["continues", "grows", "eases", "resolves"],
  learned: ["learned"],
};

/** A fact that no longer holds is not in the list of memories, so it can be forgotten from here. */
function past(fact) {
  const words = html("del", { class: "text" }, html("span", { class: "unseen" }, "No longer so: "), fact.text);
  return html("p", { class: "past" }, words, forgetButton(fact));
}

function row({ time, change, fact, before }) {
  return html(
    "li",
    { class: change !== "learned" && "changed" },
    html("p", { class: "meta" }, html("time", { datetime: time }, day(time)), html("span", {}, CHANGES[change])),
    change === "ended" ? past(fact) : html("p", { class: "text" }, fact.text),
    before.filter((each) => each.status === "closed").map(past),
  );
}

const changes = (wanted, latest) => async (offset, limit) => {
  const query = new URLSearchParams([["offset", offset], ["limit", limit], ...wanted.map((each) => ["change", each])]);
  const known = !offset && !wanted.length && latest;
  const { changes: items, total } = known || (await ask("GET", `${own("timeline")}?${query}`));
  return { items, total };
};

export class Timeline {
  #list = new PagedList(byId("timeline"), { row, size: AT_A_TIME });

  constructor() {
    byId("timeline-kind").onchange = () => attempt(() => this.show());
  }

  /** With the `latest` changes, which save a request, it is being brought up to date and keeps its place. */
  async show(latest) {
    const source = changes(FILTERS[byId("timeline-kind").value], latest);
    const total = await this.#list.show(source, { keepPlace: Boolean(latest) });
    if (total !== null) byId("timeline-empty").hidden = total > 0;
  }
}
