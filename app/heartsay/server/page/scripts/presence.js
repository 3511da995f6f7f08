// Whether a kiosk's guest is still there. A touch says so. A voice may be anyone's, so it counts for less.

// The last part of the time-out, in which the guest is asked whether they are still there.
const WARNING_SHARE = 0.25;
// However loud the lobby is, a visit ends this many time-outs after its last touch.
const MOST_UNTOUCHED = 3;
// The first voice is taken for the guest's only within this share of the time-out after a touch or its reply.
const FIRST_VOICE_SHARE = 1 / 3;
// Speech this much quieter than the guest's first words is about three times as far away.
const FARTHER_DECIBELS = 10;
// Frames are 20 ms long. Speech begins a little before the server says so, and a knock is shorter than a syllable.
const LEAD_FRAMES = 50;
const SYLLABLE_FRAMES = 5;
const MOST_FRAMES = 1500;

/** `listener` has `warn()`, for when the guest should be asked, and `gone()`. */
export class Presence {
  #talk;
  #seconds;
  #listener;
  #running = false;
  #warned = false;
  #quietTimers = [];
  #touchTimers = [];
  #lastSign = 0;
  /** Whether the latest turn, and so its reply, is the guest's. */
  #theirs = true;
  /** The power of each recent frame from the microphone. */
  #powers = [];
  /** How loud the guest is, in decibels, and whether their first spoken turn is still going on. */
  #level = null;
  #learning = false;

  constructor(talk, idleSeconds, listener) {
    this.#talk = talk;
    this.#seconds = idleSeconds;
    this.#listener = listener;
    talk.addEventListener("sound", ({ detail: samples }) => this.#measure(samples));
    talk.addEventListener("speech", () => (this.#powers = this.#powers.slice(-LEAD_FRAMES)));
    talk.addEventListener("words", ({ detail: { final } }) => {
      if (final) this.#learning = false;
      else this.#judgeVoice();
    });
    talk.addEventListener("reply", () => this.#theirs && this.#sign());
  }

  /** A visit begins, or its guest has answered the warning. They may now stand somewhere else. */
  start() {
    this.#running = true;
    this.#warned = this.#learning = false;
    this.#level = null;
    this.touch();
  }

  /** Take the time-out of a server that has restarted with another. */
  retime(seconds = this.#seconds) {
    if (seconds === this.#seconds) return;
    this.#seconds = seconds;
    this.touch();
  }

  stop() {
    this.#running = false;
    [...this.#quietTimers, ...this.#touchTimers].forEach(clearTimeout);
  }

  /** Says whether it counted. Once the warning shows, only its own answer does. */
  touch() {
    if (!this.#running || this.#warned) return false;
    this.#theirs = true;
    this.#touchTimers = this.#countDown(this.#touchTimers, MOST_UNTOUCHED, () => this.#warn());
    this.#sign();
    return true;
  }

  #sign() {
    if (!this.#running || this.#warned) return;
    this.#lastSign = performance.now();
    const due = () => (this.#theirs && this.#talk.replying ? this.#sign() : this.#warn());
    this.#quietTimers = this.#countDown(this.#quietTimers, 1, due);
  }

  #countDown(timers, timeOuts, warn) {
    timers.forEach(clearTimeout);
    const after = (share, then) => setTimeout(then, share * this.#seconds * 1000);
    return [after(timeOuts - WARNING_SHARE, warn), after(timeOuts, () => this.#listener.gone())];
  }

  #warn() {
    this.#warned = true;
    this.#listener.warn();
  }

  #measure(samples) {
    this.#powers.push(samples.reduce((sum, sample) => sum + sample ** 2, 0) / samples.length);
    if (this.#powers.length > MOST_FRAMES) this.#powers.shift();
  }

  #judgeVoice() {
    const level = 10 * Math.log10([...this.#powers].sort((one, other) => other - one)[SYLLABLE_FRAMES - 1] ?? 0);
    const soon = performance.now() - this.#lastSign < FIRST_VOICE_SHARE * this.#seconds * 1000;
    if (this.#learning || (this.#level === null && soon)) {
      this.#learning = true;
      this.#level = level;
    }
    this.#theirs = this.#level !== null && level >= this.#level - FARTHER_DECIBELS;
    if (this.#theirs) this.#sign();
  }
}
