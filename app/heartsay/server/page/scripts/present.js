// The conversation in the Talk view: brought back when the page opens, and read again when memory changes.

import { ask, own } from "./api.js";
import { byId, html } from "./dom.js";
import { visitLink } from "./past.js";
import { attempt } from "./problems.js";
import { VISIT_MS, Talk } from "./talk.js";
import { turnButtons } from "./turn-buttons.js";
import { readVisit } from "./visit.js";
import { WhyPanel } from "./why.js";
import { DEVICE_ZONE, clock, longDay } from "./words.js";

export class Present {
  /** The finished turns in the captions. */
  turns = [];
  /** Whether the person's memory is on. */
  remembers = false;
  talk = new Talk(
    () => ({ timezone: DEVICE_ZONE }),
    (turn) => turnButtons(turn, (asked, button) => this.#why.pin(asked, button)),
  );
  #why = new WhyPanel(byId("why"), () => this.turns);
  #asked = 0;

  constructor() {
    this.talk.addEventListener("turn", ({ detail: turn }) => {
      this.turns.push(turn);
      this.#why.follow(turn);
    });
    this.talk.addEventListener("repeated", async ({ detail: { id, text } }) => {
      const stored = await ask("GET", own("turns", id)).catch(() => null);
      if (stored) this.#add({ ...stored, stored: true });
      else this.talk.captions.delivered(text);
    });
  }

  /** The turns of the latest conversation that was the person's own. */
  get latest() {
    const theirs = this.turns.filter((turn) => !turn.sample);
    return theirs.filter((turn) => turn.session === theirs.at(-1).session);
  }

  /** Show the conversation under way as it is stored, or else the latest. One that is recent is carried on. */
  async reload() {
    const [asked, going] = [++this.#asked, this.talk.session];
    const read = async () => {
      const latest = async () => (await ask("GET", `${own("visits")}?limit=1`)).visits[0]?.id;
      const visit = going && (await readVisit(going.id));
      const id = !visit && (await latest());
      return visit || (id && readVisit(id));
    };
    const visit = this.remembers && (await read());
    if (asked !== this.#asked) return;
    if (!visit) return this.clear();
    const { session, time } = visit.exchanges.at(-1);
    const until = new Date(time).getTime() + VISIT_MS;
    if (session !== going?.id && !this.talk.inCall) this.talk.session = { id: session, until };
    this.#show(visit);
  }

  /** Go on from a stored conversation, however old. */
  async carryOn(id) {
    if (!this.remembers)
      throw new Error("Memory is off, so I cannot use an earlier conversation. Turn it on under Privacy.");
    const visit = await readVisit(id);
    if (!visit) throw new Error("That conversation has been forgotten.");
    this.#asked++;
    this.talk.hangUp();
    this.talk.session = { id, until: Infinity };
    this.#show(visit);
    location.hash = "talk";
  }

  clear() {
    this.turns = [];
    this.#why.clear();
    this.talk.captions.restore([]);
  }

  #add(turn) {
    if (this.turns.some(({ id }) => id === turn.id)) return;
    this.turns.push(turn);
    this.talk.captions.restore([turn], { adding: true });
  }

  #show({ exchanges, start }) {
    const [{ session, time }] = exchanges;
    const earlier = html(
      "a",
      { href: start ? visitLink(session) : "#past" },
      start ? "Read from the start" : "Earlier",
    );
    const top = html("p", { class: "divider" }, html("span", {}, `${longDay(time)}, ${clock(time)} · `, earlier));
    const onclick = () => attempt(() => this.carryOn(session).then(() => byId("message").focus()));
    const offer = html("p", { class: "divider offer" }, html("button", { onclick }, "Carry on from here"));
    this.turns = [...exchanges];
    this.talk.captions.restore(exchanges, { top, bottom: this.talk.session?.id !== session && offer });
    this.#why.clear();
    this.#why.follow(exchanges.at(-1));
  }
}
