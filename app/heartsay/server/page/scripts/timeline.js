// How what is remembered has changed, newest first.

import { byId, html } from "./dom.js";
import { forgetButton } from "./memory-row.js";
import { PagedList, inPages } from "./paged-list.js";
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
  all: Object.keys(CHANGES),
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

export class Timeline {
  #changes = [];
  #list = new PagedList(byId("timeline"), { row, size: AT_A_TIME });

  constructor() {
    byId("timeline-kind").onchange = () => this.#show();
  }

  update(changes) {
    this.#changes = changes;
    return this.#show({ keepPlace: true });
  }

  #show(options) {
    const wanted = FILTERS[byId("timeline-kind").value];
    const changes = this.#changes.filter(({ change }) => wanted.includes(change));
    byId("timeline-empty").hidden = changes.length > 0;
    return this.#list.show(inPages(changes), options);
  }
}
