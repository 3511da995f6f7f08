// "About me": the facts that matter most, by topic.

import { byId, html } from "./dom.js";
import { memoryRow } from "./memory-row.js";
import { PagedList, inPages } from "./paged-list.js";
import { date } from "./words.js";

const AT_A_TIME = 4;
const PARTS = {
  who: "Who you are",
  people: "Your people",
  going_on: "What is going on",
  coming_up: "Coming up",
  helped: "What helps",
  unhelpful: "What does not help",
  wishes: "How you like me to answer",
};

export class Profile {
  #parts;

  constructor(corrected) {
    const row = (fact) => memoryRow(fact, corrected, fact.on ? date(fact.on) : "");
    this.#parts = Object.entries(PARTS).map(([name, title]) => {
      const list = html("ul", { class: "facts" });
      const section = html("section", { "aria-label": title, hidden: "" }, html("h3", {}, title), list);
      byId("profile").append(section);
      return { name, section, list: new PagedList(list, { row, size: AT_A_TIME }) };
    });
  }

  async update(profile) {
    for (const { name, section, list } of this.#parts) {
      await list.show(inPages(profile[name]), { keepPlace: true });
      section.hidden = !profile[name].length;
    }
    byId("profile-empty").hidden = this.#parts.some(({ section }) => !section.hidden);
  }
}
