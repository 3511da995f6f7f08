// "Why this reply": what was heard, what was needed, what was decided and what was remembered.

import { ask, own } from "./api.js";
import { html } from "./dom.js";
import { moodChart, pointsOfTurns } from "./mood-chart.js";
import { FAMILIES, INTENTS, TRAJECTORIES, capital, day, likeliest, percent } from "./words.js";

const section = (title, ...children) => html("section", {}, html("h3", {}, title), ...children);
const aside = (text) => html("p", { class: "soft small" }, text);

function reading(name, scores) {
  if (!scores) return [html("span", {}, name), html("span", { class: "blend" }), html("span", {}, "not used")];
  const shown = FAMILIES.filter((family) => scores[family] >= 0.01);
  const inFull = shown.map((family) => `${family} ${percent(scores[family])}`).join(", ");
  const parts = shown.map((family) => html("i", { "data-family": family, "--share": scores[family] * 100 }));
  const best = likeliest(scores);
  return [
    html("span", {}, name),
    html("span", { class: "blend", role: "img", "aria-label": inFull, title: inFull }, parts),
    html("span", {}, `${best} ${percent(scores[best])}`),
  ];
}

function feeling(emotion) {
  const weights = emotion.voice
    ? `Your voice counted for ${percent(emotion.beta)} and your words for the rest`
    : "Only your words counted";
  return section(
    "How you seemed",
    html(
      "p",
      { class: "verdict soft" },
      html("span", { class: "feeling", "data-family": emotion.family }, capital(emotion.label)),
      ` intensity ${percent(emotion.intensity)}, ${TRAJECTORIES[emotion.trajectory]}`,
    ),
    html(
      "div",
      { class: "readings" },
      reading("Voice", emotion.voice),
      reading("Words", emotion.text),
      reading("Together", emotion.unified),
    ),
    aside(`${weights} (β\u00a0=\u00a0${emotion.beta.toFixed(2)}).${emotion.mismatch ? " The two disagreed." : ""}`),
  );
}

function plan({ intent, policy, risk }) {
  const moves = policy.moves.map((move) => html("li", { class: "chip" }, capital(move.replaceAll("-", " "))));
  const advice = policy.advice ? "advice welcome" : "no advice";
  return section(
    "What you seemed to need",
    html("p", {}, INTENTS[intent] ?? intent, " ", html("span", { class: "soft small" }, `(${intent})`)),
    html("ol", { class: "row moves", "aria-label": "The reply's moves, in order" }, moves),
    aside(`${capital(policy.tone)} tone, ${advice}, at most ${policy.max_words} words.`),
    risk !== "none" && aside("Safety came before everything else."),
  );
}

function memories({ memories, policy }) {
  const entry = (memory) =>
    html(
      "li",
      {},
      html("q", {}, memory.text),
      aside(
        `${day(memory.time)}${memory.past ? ", no longer so" : ""} · ` +
          `meaning ${percent(memory.semantic)}, feeling ${percent(memory.emotional)}`,
      ),
    );
  if (!memories.length) return section("Memories used", aside("None bore on this."));
  return section(
    "Memories used",
    html("ul", { class: "recalled" }, memories.map(entry)),
    aside(`Meaning counted for ${percent(policy.alpha)} in choosing (α\u00a0=\u00a0${policy.alpha.toFixed(2)}).`),
  );
}

function explanation(turn, reasons, turns) {
  const to = html("p", { class: "to soft small" }, "To ", html("q", {}, turn.transcript));
  const title = "Mood in that conversation";
  const points = pointsOfTurns(turns.filter(({ session }) => session === turn.session));
  const mood = points.length > 1 ? [section(title, moodChart(points, { title, height: 100 }))] : [];
  if (!reasons) return [to, aside("My reasons for this one were not kept."), ...mood];
  return [to, feeling(reasons.emotion), plan(reasons), memories(reasons), ...mood];
}

export class WhyPanel {
  #panel;
  #turns;
  #body = html("div", { class: "stack", "data-filled": "" });
  #back = html("button", { class: "quiet", hidden: "", onclick: () => this.#unpin() }, "Done");
  #latest = null;
  /** While a turn that the person asked about is shown: the button that they pressed. */
  #opener = null;
  #asked = 0;

  /** `turns()` gives those on the screen, for the chart. */
  constructor(panel, turns) {
    this.#panel = panel;
    this.#turns = turns;
    const about = "Choose “Why this reply” under any turn to see how I came to it. I can be wrong about any of it.";
    const title = html("h2", {}, "Why this reply");
    panel.append(
      html("header", { class: "row" }, title, this.#back),
      this.#body,
      html("p", { class: "soft about" }, about),
    );
  }

  /** Explain the newest turn, unless the person is reading about another. */
  follow(turn) {
    this.#latest = turn;
    if (!this.#opener) this.#show(turn).catch(() => this.#body.replaceChildren());
  }

  /** Explain a turn until the person has done with it. */
  async pin(turn, opener) {
    this.#opener = opener;
    this.#back.hidden = false;
    await this.#show(turn);
    this.#panel.focus();
  }

  clear() {
    this.#asked++;
    this.#latest = this.#opener = null;
    this.#back.hidden = true;
    this.#body.replaceChildren();
  }

  #unpin() {
    const latest = this.#latest;
    this.#opener.focus();
    this.clear();
    if (latest) this.follow(latest);
  }

  async #show(turn) {
    const asked = ++this.#asked;
    const reasons = turn.reasons ?? (await ask("GET", own("turns", turn.id))).reasons;
    if (asked === this.#asked) this.#body.replaceChildren(...explanation(turn, reasons, this.#turns()));
  }
}
