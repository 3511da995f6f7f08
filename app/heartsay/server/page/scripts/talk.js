// A conversation: ties the microphone, the typing field, the connection, the loudspeaker and the captions together.

import { Captions } from "./captions.js";
import { Connection } from "./connection.js";
import { announce, byId } from "./dom.js";
import { raiseCard, trouble } from "./help.js";
import { Loudspeaker } from "./loudspeaker.js";
import { INPUT_RATE, openMicrophone } from "./microphone.js";
import { showLevel, showState } from "./orb.js";
import { PushToTalk } from "./push.js";
import { Recording } from "./recording.js";

const CAN_TYPE = "You can still type below.";
const REPLYING = new Set(["thinking", "speaking"]);

/**
 * Fires `call` at each change of state, and `turn`, `dropped` and `ended`. Within a turn it fires `sound` for each frame
 * heard, `speech` when someone starts to speak, `words` for each transcript, and `reply` as a reply begins and ends.
 * `caller` gives the fields of the call's `start` message, and `explain` is for the captions.
 */
export class Talk extends EventTarget {
  #caller;
  #captions;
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
    },
    held: () => {
      if (this.#push.held) this.#interrupt();
      if (this.#push.held && !this.#microphone) this.listen();
      this.#tellButton();
      this.#show();
    },
  });

  constructor(caller, explain) {
    super();
    this.#caller = caller;
    this.#captions = new Captions(byId("captions"), explain);
    byId("stop").onclick = () => this.#interrupt();
    byId("mute").onclick = () => (this.muted = !this.muted);
    byId("composer").onsubmit = (event) => {
      event.preventDefault();
      this.#type(byId("message").value.trim());
    };
    addEventListener("keydown", (event) => event.key === "Escape" && this.#interrupt());
    // A page that is left may be kept for the Back button, with its microphone.
    addEventListener("pagehide", () => this.hangUp());
    this.#show();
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
        () => this.stopListening(`The microphone was disconnected. ${CAN_TYPE}`),
      );
    } catch (error) {
      if (microphone === this.#microphone) this.stopListening(`${error.message} ${CAN_TYPE}`);
      return;
    }
    // The person may have left while the browser was asking them.
    if (microphone === this.#microphone) this.#connect();
    else microphone.close();
  }

  stopListening(why) {
    this.#microphone?.close?.();
    this.#microphone = null;
    if (why) this.notice(why);
    this.#show();
  }

  /** Play a recording into a call as a guest, so that it never passes for the person's own words or voice. */
  playSample(samples) {
    if (!this.#sample) this.hangUp();
    this.#sample?.stop();
    this.#sample = new Recording(samples);
    this.#connect({ guest: true });
    if (this.#connection.ready) this.#startSample();
  }

  /** Call this from a click, ahead of sound that comes later. */
  allowSound() {
    this.#loudspeaker.wake();
  }

  hangUp(divider = "Conversation ended") {
    this.stopListening();
    this.#disconnect(divider);
  }

  /** Tell the server that somebody is still here. */
  stay() {
    this.#connection?.command("stay");
  }

  /** Hang up, and leave none of the conversation on the screen. */
  wipe() {
    this.hangUp();
    this.#push.on = false;
    this.#captions.clear();
    this.notice("");
    byId("message").value = "";
    byId("announcer").replaceChildren();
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

  #type(text) {
    if (!text) return;
    this.#loudspeaker.wake();
    if (this.#sample) this.hangUp("End of the sample");
    if (this.#connection?.ready !== false) this.notice("");
    this.#connect();
    this.#connection.type(text);
    byId("message").value = "";
  }

  /** Put typed turns back in the field, ahead of anything typed since. */
  #giveBack(texts) {
    if (texts.length) byId("message").value = [...texts, byId("message").value].join(" ").trim();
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
    this.#loudspeaker.silence();
    this.#connection?.command("interrupt");
  }

  #connect(changes = {}) {
    this.#connection ??= new Connection(
      { ...this.#caller(), ...changes },
      {
        audio: (samples) => {
          this.#loudspeaker.play(samples);
          showLevel(samples);
        },
        event: (message) => this.#receive(message),
        dropped: (message) => {
          this.#loudspeaker.silence();
          this.#captions.divide("Connection lost");
          this.notice(message);
          this.#show();
          this.#fire("dropped");
        },
        stalled: (stalled) => {
          trouble("call", stalled);
          // A call that is answered is later news than either.
          if (!stalled) ["request", "network"].forEach((source) => trouble(source, false));
        },
        unsent: (texts) => this.#captions.unsent(texts),
        refused: (text) => {
          this.#giveBack([text]);
          trouble("refusal", true);
        },
        ended: (end) => {
          this.hangUp();
          this.notice(end.message);
          this.#fire("ended", end);
        },
      },
    );
    this.#tellButton();
    this.#show();
  }

  #disconnect(divider) {
    if (!this.#connection) return;
    if (!this.#connection.ready) this.notice("");
    this.#connection.close();
    this.#giveBack(this.#connection.takeUnsent());
    this.#sample?.stop();
    this.#connection = this.#sample = null;
    this.#loudspeaker.silence();
    this.#captions.divide(divider);
    this.#show();
  }

  #receive(message) {
    switch (message.type) {
      case "ready":
        this.#state = "listening";
        this.#heard = false;
        this.notice("");
        this.#startSample();
        return this.#show();
      case "state":
        if ([this.#state, message.state].some((state) => REPLYING.has(state))) this.#fire("reply");
        if (message.state === "hearing") this.#fire("speech");
        this.#state = message.state;
        return this.#show();
      case "transcript":
        if (message.text) {
          this.#heard = true;
          trouble("refusal", false);
          this.#fire("words", message);
        }
        return this.#captions.transcript(message);
      case "reply":
        return this.#captions.clause(message.text);
      case "renewed":
        this.#heard = false;
        return this.#captions.divide("Starting afresh, after a change to memory or privacy");
      case "clear":
        return this.#loudspeaker.silence();
      case "crisis":
        return raiseCard(message, { repeated: !this.#heard });
      case "error":
        return this.notice(message.message);
      case "turn":
        this.#captions.turn(message.turn);
        if (message.turn.error) this.notice(message.turn.error);
        if (!this.#microphone || this.muted) announce(`Heartsay: ${message.turn.reply}`);
        return this.#fire("turn", { turn: message.turn, sample: Boolean(this.#sample) });
    }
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
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
