// A week in review: what lifted the person and what weighed on them, each leading to its conversation.

import { ask, own } from "./api.js";
import { byId, html } from "./dom.js";
import { visitLink } from "./past.js";
import { attempt } from "./problems.js";
import { DEVICE_ZONE, count, date } from "./words.js";

const WEEK_MS = 7 * 24 * 60 * 60 * 1000;

function moments(title, list, none) {
  const row = ({ text, session, turn, day, emotion, family }) =>
    html(
      "li",
      {},
      html("a", { class: "text", href: visitLink(session, turn) }, text),
      html(
        "p",
        { class: "meta" },
        html("span", { class: "feeling", "data-family": family }, `${date(day)} · ${emotion}`),
      ),
    );
  const body = list.length ? html("ul", { class: "moments" }, list.map(row)) : html("p", { class: "soft small" }, none);
  return html("section", { "aria-label": title }, html("h3", {}, title), body);
}

export class Week {
  #weeksAgo = 0;
  #today;

  constructor() {
    const move = (by) => () => {
      this.#weeksAgo = Math.max(0, this.#weeksAgo + by);
      attempt(() => this.show());
    };
    byId("week-earlier").onclick = move(1);
    byId("week-later").onclick = move(-1);
  }

  async show() {
    const weeksAgo = this.#today ? this.#weeksAgo : 0;
    const last = weeksAgo ? { last: new Date(this.#today - weeksAgo * WEEK_MS).toISOString().slice(0, 10) } : {};
    const week = await ask("GET", `${own("week")}?${new URLSearchParams({ timezone: DEVICE_ZONE, ...last })}`);
    if (!weeksAgo) this.#today = new Date(week.last);
    if (weeksAgo !== this.#weeksAgo) return this.show();
    byId("week-later").ariaDisabled = !weeksAgo;
    byId("week-dates").textContent =
      `${date(week.first)} to ${date(week.last)} · ${count(week.visits, "conversation")}`;
    byId("week").replaceChildren(
      moments("What lifted you", week.lifted, "Nothing that you told me."),
      moments("What weighed on you", week.weighed, "Nothing that you told me."),
    );
  }
}
