// Reminders: listed in the Memory view, and shown above every view when they fall due.

import { ask, download, own, peek } from "./api.js";
import { announce, byId, html, iconButton } from "./dom.js";
import { PagedList, inPages } from "./paged-list.js";
import { attempt } from "./problems.js";
import { DEVICE_ZONE, capital, clock, longDay } from "./words.js";

// Another device may set one.
const POLL_SECONDS = 30;
// A turn is reported just before what it set is stored.
const SETTLE_SECONDS = 2;
const IN_ZONE = new URLSearchParams({ timezone: DEVICE_ZONE });
const REPEATS = { daily: "every day", weekdays: "on weekdays", weekly: "every week" };

const nameOf = ({ text, timer }) => capital(text || (timer ? "timer" : "reminder"));
const when = ({ due, repeat }) => `${longDay(due)}, ${clock(due)}${repeat ? `, then ${REPEATS[repeat]}` : ""}`;
const keyOf = ({ id, due }) => `${id} ${due}`;

export class Reminders {
  #remembers;
  #all = [];
  /** The banner of each that has fallen due. It stays until it is dismissed, even once a call has spoken it. */
  #banners = new Map();
  #timer;
  #list = new PagedList(byId("reminders"), { row: (each) => this.#row(each), size: 5 });

  constructor(talk, remembers) {
    this.#remembers = remembers;
    const check = () => this.check();
    setInterval(check, POLL_SECONDS * 1000);
    document.addEventListener("visibilitychange", () => document.hidden || check());
    talk.addEventListener("turn", ({ detail: { policy } }) => {
      if (policy.moves.includes("remind")) [0, SETTLE_SECONDS].forEach((seconds) => setTimeout(check, seconds * 1000));
    });
    byId("calendar").onclick = () =>
      attempt(() => download(`${own("reminders.ics")}?${IN_ZONE}`, "heartsay-reminders.ics"));
  }

  /** Read them again. Nobody is waiting for this, so a failure leaves what is known. */
  async check() {
    this.#ring();
    const found = await peek(own("reminders")).catch(() => null);
    if (found) await this.#take(found.reminders);
  }

  /** Something has been forgotten, or memory turned off, which any of them may have gone with. */
  drop() {
    this.#banners.forEach((banner) => banner.remove());
    this.#banners.clear();
    this.#all = [];
    return this.check();
  }

  async #take(reminders) {
    this.#all = reminders;
    this.#ring();
    await this.#list.show(inPages(reminders), { keepPlace: true });
    byId("reminders-empty").hidden = reminders.length > 0;
    byId("calendar").hidden = !reminders.length;
  }

  #ring() {
    clearTimeout(this.#timer);
    for (const reminder of this.#remembers() ? this.#all : []) {
      const wait = new Date(reminder.due) - Date.now();
      if (wait > 0) return void (this.#timer = setTimeout(() => this.#ring(), Math.min(wait, POLL_SECONDS * 1000)));
      if (!this.#banners.has(keyOf(reminder))) this.#raise(reminder);
    }
  }

  #raise(reminder) {
    const onclick = () =>
      attempt(async () => {
        await ask("POST", `${own("reminders", reminder.id, "given")}?${IN_ZONE}`, { due: reminder.due });
        banner.remove();
        await this.check();
      });
    const words = html("p", {}, html("strong", {}, nameOf(reminder)), ` · ${when({ due: reminder.due })}`);
    const banner = html("div", { class: "banner" }, words, html("button", { onclick }, "Done"));
    this.#banners.set(keyOf(reminder), banner);
    byId("due").append(banner);
  }

  #row(reminder) {
    const cancel = () =>
      attempt(async () => {
        await ask("DELETE", own("reminders", reminder.id));
        this.#banners.get(keyOf(reminder))?.remove();
        await this.check();
        announce("Cancelled.");
      });
    const words = html(
      "div",
      {},
      html("p", { class: "text" }, nameOf(reminder)),
      html("p", { class: "meta" }, when(reminder)),
    );
    return html("li", {}, words, iconButton(`Cancel: ${nameOf(reminder)}`, "close", cancel, "Cancel"));
  }
}
