// A conversation: ties the microphone, the typing field, the connection, the loudspeaker and the captions together.

import { Captions } from "./captions.js";
import { Connection } from "./connection.js";
import { announce, byId } from "./dom.js";
import { raiseCard, trouble } from "./help.js";
import { Loudspeaker } from "./loudspeaker.js";
import { INPUT_RATE, openMicrophone } from "./microphone.js";
import { showLevel, showState } from "./orb.js";
import { Outbox } from "./outbox.js";
import { Pacer } from "./pacer.js";
import { PushToTalk } from "./push.js";
import { Recording } from "./recording.js";
import { NAME } from "./words.js";

/** After this long without a turn, the server counts the next as a new conversation. */
export const VISIT_MS = 30 * 60 * 1000;
const NO_REPLY = "I couldn’t write a reply just now. Please try again in a moment.";
// The server's own words for these name its parts. The cause is in its log.
const FAILURES = new Set(["unavailable", "internal_error"]);
const FAILED = "Something went wrong on my side. Please try again in a moment.";
const REPLYING = new Set(["thinking", "speaking"]);

/**
 * Fires `call` at each change of state, `push` and `typing` as those change, and `ready`, `turn`, `repeated`,
 * `renewed`, `forgotten`, `dropped` and `ended`.
 * Within a turn it fires `sound` for each frame heard, `speech` when someone starts to speak,
 * `words` for each transcript, and `reply` as a reply begins and ends.
 * It fires `problem` with a `message`, and `microphone` if that is at fault: cancel it to say that another way.
 * `caller` gives the fields of the call's `start` message, and `buttons` is for the captions.
 */
export class Talk extends EventTarget {
  captions;
  #caller;
  #session = null;
  #pacer = new Pacer();
  #outbox = new Outbox(() => {
    this.captions.unsent(this.waiting.map(({ text }) => text));
    this.#fire("typing");
  });
  #loudspeaker = new Loudspeaker();
  #connection = null;
  #state = "listening";
  /** While the microphone is open or being asked for: how to close it. */
  #microphone = null;
  /** The latest recording, while the call is a sample. */
  #sample = null;
  /** Until the person says something on this connection, a `crisis` can only be about an earlier danger. */
  #heard = false;
  #push = new PushToTalk({
    clicked: () => (this.#microphone ? this.stopListening() : this.listen()),
    // Switching it off must not leave an open microphone that the person did not ask for.
    switched: () => {
      this.stopListening();
      this.#tellButton();
      this.#fire("push");
    },
    held: () => {
      if (this.#push.held) this.#interrupt();
      if (this.#push.held && !this.#microphone) this.listen();
      this.#tellButton();
      this.#show();
    },
  });

  constructor(caller, buttons) {
    super();
    this.#caller = caller;
    this.captions = new Captions(byId("captions"), buttons);
    byId("stop").onclick = () => this.#interrupt();
    byId("mute").onclick = () => (this.muted = !this.muted);
    byId("composer").onsubmit = (event) => {
      event.preventDefault();
      const text = byId("message").value.trim();
      byId("message").value = "";
      this.allowSound();
      if (text) this.say(text);
    };
    // In a dialog or a form, Escape closes that.
    const elsewhere = ({ target }) => document.querySelector(":modal") || target.closest?.(".sheet form");
    addEventListener("keydown", (event) => event.key === "Escape" && !elsewhere(event) && this.#interrupt(), true);
    // A page that is left may be kept for the Back button, with its microphone.
    addEventListener("pagehide", () => this.#disconnect("Call ended"));
    addEventListener("pageshow", () => this.waiting.length && this.#connect());
    this.#show();
  }

  /** The `id` of the stored conversation that a call picks up, which it does `until` this time. */
  get session() {
    return this.#session?.until > Date.now() ? this.#session : null;
  }

  set session(session) {
    this.#session = session;
  }

  /** The typed turns that the server has not yet taken. */
  get waiting() {
    return this.#outbox.turns;
  }

  get inCall() {
    return Boolean(this.#connection);
  }

  get pushToTalk() {
    return this.#push.on;
  }

  set pushToTalk(on) {
    this.#push.on = on;
  }

  get replying() {
    return Boolean(this.#connection?.ready) && REPLYING.has(this.#state);
  }

  get muted() {
    return byId("mute").getAttribute("aria-pressed") === "true";
  }

  set muted(muted) {
    this.#loudspeaker.muted = muted;
    byId("mute").setAttribute("aria-pressed", muted);
    this.#connection?.command("mute", { muted });
  }

  async listen() {
    this.#loudspeaker.wake();
    this.notice("");
    if (this.#sample) this.hangUp("End of the sample");
    const microphone = (this.#microphone = { close: null });
    this.#show();
    try {
      microphone.close = await openMicrophone(
        // A microphone that has been closed still has a few frames on their way.
        (samples) => microphone === this.#microphone && this.#push.state !== "release" && this.#hear(samples),
        () => this.#lose("The microphone was disconnected."),
        () => microphone === this.#microphone && Boolean(this.connect()),
      );
    } catch (error) {
      if (microphone === this.#microphone) this.#lose(error.message);
      return;
    }
    // The person may have left while the browser was asking them.
    if (microphone === this.#microphone) this.#connect();
    else microphone.close();
  }

  stopListening() {
    this.#microphone?.close?.();
    this.#microphone = null;
    this.#show();
  }

  /** Play a recording into a call as a guest, so that it never passes for the person's own words or voice. */
  playSample(samples) {
    if (!this.#sample) this.hangUp();
    this.#sample?.stop();
    this.#sample = new Recording(samples);
    this.captions.speaker = "The sample";
    this.#connect({ guest: true });
    if (this.#connection.ready) this.#startSample();
  }

  /** Call this from a click, ahead of sound that comes later. */
  allowSound() {
    this.#loudspeaker.wake();
  }

  /** Open a call, if there is none. */
  connect() {
    this.#connect();
    return this.#connection;
  }

  /** Take a typed turn. One that has been sent before keeps its `id`. */
  say(text, id) {
    if (this.#sample) this.hangUp("End of the sample");
    if (this.#connection?.ready !== false) this.notice("");
    this.connect().type(this.#outbox.add(text, id));
  }

  /** End the call, and give back what it did not deliver. The next call goes on with the same conversation. */
  hangUp(divider = "Call ended") {
    this.#disconnect(divider);
    this.#giveBack(this.#outbox.giveBack());
  }

  /** Hang up, so that the next call is a new conversation. */
  end() {
    this.hangUp("Conversation ended");
    this.session = null;
  }

  /** Tell the server that somebody is still here. */
  stay() {
    this.#connection?.command("stay");
  }

  /** Hang up, and leave none of the conversation on the screen. */
  wipe() {
    this.end();
    this.captions.clear();
    this.notice("");
    byId("message").value = "";
    byId("announcer").replaceChildren();
    this.#outbox.clear();
  }

  notice(text) {
    if (byId("notice").textContent !== text) byId("notice").textContent = text;
  }

  #startSample() {
    if (!this.#sample || this.#sample.started) return;
    this.#interrupt();
    this.#loudspeaker.play(this.#sample.samples, INPUT_RATE);
    this.#sample.start((samples) => this.#hear(samples));
  }

  #lose(why) {
    this.stopListening();
    this.#complain(`${why} You can still type below.`, { microphone: true });
  }

  #complain(message, detail) {
    if (this.#fire("problem", { message, ...detail })) this.notice(message);
  }

  /** Put typed turns back in the field, ahead of anything typed since. */
  #giveBack(texts) {
    if (texts.length) byId("message").value = [...texts, byId("message").value].join(" ").trim();
    this.#fire("typing");
  }

  #hear(samples) {
    this.#connection?.speak(samples);
    this.#fire("sound", samples);
    if (this.#state !== "speaking") showLevel(samples);
  }

  /** A sample is spoken hands-free, whatever the switch says. */
  #tellButton() {
    this.#connection?.push(this.#sample ? "hands_free" : this.#push.state);
  }

  #interrupt() {
    if (!this.replying) return;
    this.#silence();
    this.#connection?.command("interrupt");
  }

  #silence() {
    this.#loudspeaker.silence();
    this.#pacer.stop();
  }

  #resuming() {
    return this.session && !this.#sample ? [{ type: "resume", session: this.session.id }] : [];
  }

  #connect(changes = {}) {
    this.#connection ??= new Connection({ ...this.#caller(), ...changes }, this.#outbox, {
      audio: (samples) => {
        this.#loudspeaker.play(samples);
        showLevel(samples);
      },
      opening: () => [...(this.muted ? [{ type: "mute", muted: true }] : []), ...this.#resuming()],
      event: (message, typed) => this.#receive(message, typed),
      dropped: (message) => {
        this.#silence();
        this.captions.divide("Connection lost");
        this.notice(message);
        this.#show();
        this.#fire("dropped");
      },
      stalled: (stalled) => {
        trouble("call", stalled);
        // A call that is answered is later news than either.
        if (!stalled) ["request", "network"].forEach((source) => trouble(source, false));
      },
      ended: (end) => {
        this.hangUp();
        this.#complain(FAILURES.has(end.code) ? FAILED : end.message);
        this.#fire("ended", end);
      },
    });
    this.#tellButton();
    this.#show();
  }

  #disconnect(divider) {
    this.stopListening();
    if (!this.#connection) return;
    if (!this.#connection.ready) this.notice("");
    this.#connection.close();
    this.#sample?.stop();
    this.#connection = this.#sample = this.captions.speaker = null;
    this.#silence();
    this.captions.divide(divider);
    this.#show();
  }

  #receive(message, typed) {
    switch (message.type) {
      case "ready":
        this.#state = "listening";
        this.#heard = false;
        this.notice("");
        this.#startSample();
        this.#fire("ready", message);
        return this.#show();
      case "state":
        if ([this.#state, message.state].some((state) => REPLYING.has(state))) this.#fire("reply");
        if (message.state === "hearing") this.#fire("speech");
        if (!REPLYING.has(message.state)) {
          this.#pacer.stop();
          this.captions.rest();
        }
        this.#state = message.state;
        return this.#show();
      case "transcript":
        if (message.text) {
          this.#heard = true;
          trouble("refusal", false);
          this.#fire("words", message);
        }
        return this.captions.transcript(message);
      case "repeated":
        return typed && this.#fire("repeated", typed);
      case "reply":
        if (message.seconds) this.#pacer.add(message);
        return this.captions.clause(message.text);
      case "renewed":
        this.#heard = false;
        this.#resuming().forEach(({ type, ...fields }) => this.#connection.command(type, fields));
        this.captions.divide("Starting afresh, after a change to memory or settings");
        return this.#fire("renewed");
      case "forgotten":
        return this.#fire("forgotten");
      case "clear":
        return this.#silence();
      case "crisis":
        return raiseCard(message, { repeated: !this.#heard });
      case "error":
        if (typed) {
          this.#giveBack([typed.text]);
          trouble("refusal", true);
        }
        return this.#complain(message.message);
      case "turn":
        return this.#finish(message);
    }
  }

  #finish({ id, stored, turn: reasons }) {
    const turn = { ...reasons, id, stored, reasons, sample: Boolean(this.#sample) };
    if (stored) this.session = { id: turn.session, until: Date.now() + VISIT_MS };
    this.captions.turn(turn);
    if (turn.error) this.notice(NO_REPLY);
    else if (byId("notice").textContent === NO_REPLY) this.notice("");
    if (!this.#microphone || this.muted) announce(`${NAME}: ${turn.reply}`);
    this.#fire("turn", turn);
  }

  #show() {
    const connection = this.#connection;
    const on = Boolean(this.#microphone);
    const button = this.#push.state;
    const heard = on && button !== "release";
    const resting = heard ? "listening" : "off";
    if (connection?.ready) showState(this.#state === "listening" ? resting : this.#state, heard, button);
    else showState(connection || on ? "connecting" : "off", heard, button);
    this.#fire("call", { open: Boolean(connection || on), sample: Boolean(this.#sample), listening: on });
  }

  #fire(name, detail) {
    return this.dispatchEvent(new CustomEvent(name, { detail, cancelable: true }));
  }
}
