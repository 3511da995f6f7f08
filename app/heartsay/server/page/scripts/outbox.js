// Typed turns, until the server has taken them. Each has an id, so sending one again cannot double it.

const ID_BYTES = 12;

function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(ID_BYTES));
  return `t${[...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

export class Outbox {
  /** Each has `id` and `text`, oldest first. */
  turns = [];
  #changed;
  /** The ids of texts that were given back. One may have arrived after all, and the person may send it again. */
  #givenBack = new Map();

  constructor(changed) {
    this.#changed = changed;
  }

  add(text, id = this.#givenBack.get(text) ?? newId()) {
    this.#givenBack.delete(text);
    this.turns.push({ id, text });
    this.#changed();
    return this.turns.at(-1);
  }

  /** The server has dealt with this id. Gives the turn, if it was waiting. */
  settle(id) {
    const at = this.turns.findIndex((turn) => turn.id === id);
    if (at < 0) return undefined;
    const [turn] = this.turns.splice(at, 1);
    this.#changed();
    return turn;
  }

  /** Stop waiting, and give the texts. */
  giveBack() {
    const turns = this.turns.splice(0);
    turns.forEach(({ id, text }) => this.#givenBack.set(text, id));
    this.#changed();
    return turns.map(({ text }) => text);
  }

  clear() {
    this.giveBack();
    this.#givenBack.clear();
  }
}
