// The voice WebSocket, dialled again when it drops. docs/api.md describes the protocol.

import { subprotocols } from "./api.js";
import { SLOW_SECONDS } from "./help.js";
import { OUTPUT_RATE } from "./loudspeaker.js";
import { INPUT_RATE } from "./microphone.js";
import { NAME } from "./words.js";

const RETRY_SECONDS = [0.5, 1, 2, 4, 8];
// About five minutes. A microphone should not stay open for ever on a server that is gone.
const MOST_RETRIES = 40;
// A dead network closes nothing, so the server is asked this often whether it is there.
const PING_SECONDS = 5;
const MOST_UNANSWERED = 4;
// Four seconds of speech. Older speech would be answered too late to matter.
const MOST_UNSENT_BYTES = 4 * INPUT_RATE * 2;
// People start to speak as they press the button. Three seconds of that wait for the call to be ready.
const MOST_EARLY_FRAMES = 150;
const PASSING = new Set(["busy", "shutting_down"]);
const ORDINARY = new Set(["goodbye", "idle", "time_limit"]);

/**
 * `listener` has `audio(samples)`, `event(message, typed)` with any typed turn that the message settles,
 * `dropped(message)` for a break that is being mended,
 * `ended({code, message})` for the end of the call, `stalled(yes)` for whether the server is failing to answer,
 * and `opening()`, which gives the messages that go first on each new line.
 * The turns in `outbox` are sent on each line until they are settled: a socket that is dead still takes what is sent.
 */
export class Connection {
  ready = false;
  #start;
  #listener;
  #socket;
  #timer;
  #retries = 0;
  #outbox;
  #patience = null;
  /** Speech, and what the button did between its frames, until the call is ready. */
  #early = [];
  #button = "hands_free";

  constructor(start, outbox, listener) {
    this.#start = { type: "start", input_rate: INPUT_RATE, output_rate: OUTPUT_RATE, ...start };
    this.#outbox = outbox;
    this.#listener = listener;
    this.#dial();
    this.#expectAnswer();
  }

  /** Send a turn that has just been put in the outbox. */
  type(turn) {
    this.#expectAnswer();
    this.command("text", turn);
  }

  speak(samples) {
    if (!this.ready) {
      const frames = this.#early.filter((each) => typeof each !== "string");
      if (frames.length >= MOST_EARLY_FRAMES) this.#early.splice(this.#early.indexOf(frames[0]), 1);
      this.#early.push(samples);
    } else if (this.#socket.bufferedAmount < MOST_UNSENT_BYTES) this.#socket.send(samples);
  }

  /** Say that the push-to-talk button is at `press`, `release` or `hands_free`. */
  push(button) {
    if (button === this.#button) return;
    this.#button = button;
    if (this.ready) this.#send({ type: button });
    else this.#early.push(button);
  }

  command(type, fields) {
    if (this.ready) this.#send({ type, ...fields });
  }

  close() {
    this.ready = false;
    clearTimeout(this.#timer);
    this.#stopExpecting();
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close(1000);
  }

  #send(message) {
    this.#socket.send(JSON.stringify(message));
  }

  #expectAnswer() {
    this.#patience ??= setTimeout(() => this.#listener.stalled(true), SLOW_SECONDS * 1000);
  }

  #stopExpecting() {
    clearTimeout(this.#patience);
    this.#patience = null;
  }

  #dial() {
    const address = new URL("v1/voice", document.baseURI);
    address.protocol = address.protocol.replace("http", "ws");
    const socket = (this.#socket = new WebSocket(address, subprotocols()));
    let unanswered = 0;
    const watch = () => {
      if (++unanswered > MOST_UNANSWERED) return this.#lost();
      if (socket.readyState === WebSocket.OPEN) this.#send({ type: "ping" });
      this.#expectAnswer();
      this.#timer = setTimeout(watch, PING_SECONDS * 1000);
    };
    this.#timer = setTimeout(watch, PING_SECONDS * 1000);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#send(this.#start);
    socket.onclose = () => this.#lost();
    socket.onmessage = ({ data }) => {
      unanswered = 0;
      if (typeof data === "string") this.#receive(JSON.parse(data));
      else this.#listener.audio(new Int16Array(data));
    };
  }

  #receive(message) {
    if (message.type === "end") return this.#lost(message);
    if (message.type === "ready") {
      this.ready = true;
      this.#retries = 0;
      // A greeting is for the start of a visit, not for each mended break.
      this.#start.greet = false;
      this.#listener.opening().forEach((each) => this.#send(each));
      this.#early.splice(0).forEach((each) => (typeof each === "string" ? this.command(each) : this.speak(each)));
      this.#outbox.turns.forEach((turn) => this.command("text", turn));
      this.#expectAnswer();
    }
    const typed = this.#outbox.settle(message.id);
    if (this.ready && !this.#outbox.turns.length) {
      this.#stopExpecting();
      this.#listener.stalled(false);
    }
    this.#listener.event(message, typed);
  }

  #lost(end) {
    this.close();
    if (!ORDINARY.has(end?.code) || this.#outbox.turns.length) this.#listener.stalled(true);
    if (end && !PASSING.has(end.code)) return this.#listener.ended(end);
    if (this.#retries === MOST_RETRIES) {
      const message = `${NAME} cannot be reached. Check that the server is running, then try again.`;
      return this.#listener.ended(end ?? { code: "unreachable", message });
    }
    this.#early = this.#button === "hands_free" ? [] : [this.#button];
    this.#timer = setTimeout(() => this.#dial(), (RETRY_SECONDS[this.#retries++] ?? RETRY_SECONDS.at(-1)) * 1000);
    this.#listener.dropped(
      end?.code === "busy"
        ? `${NAME} has no line free just now. Waiting for one…`
        : `The connection to ${NAME} was lost. Reconnecting…`,
    );
  }
}
