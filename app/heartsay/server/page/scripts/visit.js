// One past conversation: to read, to ask why, to carry on, and to forget.

import { ask, own } from "./api.js";
import { byId } from "./dom.js";
import { Exchange } from "./exchange.js";
import { forget } from "./forgetting.js";
import { attempt } from "./problems.js";
import { turnButtons } from "./turn-buttons.js";
import { WhyPanel } from "./why.js";
import { clock, longDay } from "./words.js";

/** Part of a stored conversation, or null if it has been forgotten. `place` is `before`, `after` or `around`. */
export async function readVisit(id, place = {}) {
  try {
    const part = await ask("GET", `${own("visits", id)}?${new URLSearchParams(place)}`);
    return { ...part, exchanges: part.exchanges.map((each) => ({ ...each, stored: true })) };
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export class VisitView {
  #id;
  #shown = null;
  #asked = 0;
  #why = new WhyPanel(byId("visit-why"), () => this.#shown?.exchanges ?? []);

  constructor(carryOn) {
    byId("visit-carry-on").onclick = () => attempt(() => carryOn(this.#id));
    byId("visit-forget").onclick = () => attempt(() => forget(own("visits", this.#id), "Forget this conversation?"));
    byId("visit-earlier").onclick = () => attempt(() => this.#extend({ before: this.#shown.start }));
    byId("visit-later").onclick = () => attempt(() => this.#extend({ after: this.#shown.end }));
  }

  /** Open at a turn, or else at the start. `again` keeps what is open, as far as it is still stored. */
  async show([id, turnId], { again }) {
    const [asked, before] = [++this.#asked, again && this.#shown];
    this.#why.clear();
    if (!before) byId("transcript").replaceChildren();
    let shown = await readVisit(id, before ? { after: before.start } : turnId ? { around: turnId } : { after: 0 });
    while (before && shown && shown.end < Math.min(before.end, shown.total)) {
      shown = joined(shown, await readVisit(id, { after: shown.end }));
    }
    if (asked !== this.#asked) return;
    [this.#id, this.#shown] = [id, shown];
    byId("transcript").replaceChildren(...(shown ? this.#nodes(shown) : []));
    if (!shown) return location.replace("#past");
    this.#frame();
    if (!turnId || before) return;
    // A link may name either side of an exchange.
    const found = (await ask("GET", own("turns", turnId)).catch(() => null))?.id;
    const node = byId("transcript").children[shown.exchanges.findIndex((each) => each.id === found)];
    node?.classList.add("found");
    node?.focus();
  }

  async #extend(place) {
    const shown = this.#shown;
    const part = await readVisit(this.#id, place);
    if (!part?.exchanges.length || shown !== this.#shown) return;
    const [nodes, earlier] = [this.#nodes(part), "before" in place];
    this.#shown = earlier ? joined(part, shown) : joined(shown, part);
    byId("transcript")[earlier ? "prepend" : "append"](...nodes);
    this.#frame();
    nodes.at(earlier ? -1 : 0).focus();
  }

  #nodes({ exchanges }) {
    const explain = (turn, button) => this.#why.pin(turn, button);
    const nodes = exchanges.map((turn) => new Exchange().settle(turn, turnButtons(turn, explain)));
    nodes.forEach((node) => (node.tabIndex = -1));
    return nodes;
  }

  #frame() {
    const { exchanges, start, end, total } = this.#shown;
    const [first, last] = [exchanges[0], exchanges.at(-1)];
    byId("visit-title").textContent = first ? longDay(first.time) : "A conversation";
    byId("visit-time").textContent = first ? [...new Set([clock(first.time), clock(last.time)])].join(" to ") : "";
    byId("visit-earlier").hidden = !start;
    byId("visit-later").hidden = end >= total;
  }
}

function joined(earlier, later) {
  if (!later) return null;
  return { ...later, start: earlier.start, exchanges: [...earlier.exchanges, ...later.exchanges] };
}
