// Shows the state of the call on the talk button and under it.

import { byId } from "./dom.js";

// Speech spans about this range of decibels below full scale.
const QUIET = -55;
const LOUD = -15;

const LABELS = {
  off: ["Press to talk", "Then just speak, hands-free"],
  connecting: ["Connecting", ""],
  listening: ["Listening", "Press to turn the microphone off"],
  hearing: ["Listening", "Take your time"],
  thinking: ["Thinking", ""],
  speaking: ["Speaking", "Talk over it to interrupt"],
};

const PUSH_LABELS = {
  off: ["Hold to talk", "Let go when you have finished"],
  listening: ["Listening", "Let go when you have finished"],
  hearing: ["Listening", "Let go when you have finished"],
};

function write(node, text) {
  // A live region reads out even a change to the same words.
  if (node.textContent !== text) node.textContent = text;
}

export function showState(state, microphoneOn, button) {
  const [label, hint] = (button !== "hands_free" && PUSH_LABELS[state]) || LABELS[state];
  byId("talk").dataset.state = state;
  byId("talk").setAttribute("aria-pressed", microphoneOn);
  // An open microphone would take a screen reader's voice for the person's.
  byId("state").setAttribute("aria-live", microphoneOn ? "off" : "polite");
  write(byId("state"), label);
  write(byId("hint"), microphoneOn || state === "off" ? hint : "");
  const stop = byId("stop");
  const stoppable = state === "speaking" || state === "thinking";
  if (!stoppable && document.activeElement === stop) byId("talk").focus();
  stop.hidden = !stoppable;
}

/** Let the button swell with a frame of 16-bit audio. */
export function showLevel(samples) {
  const power = samples.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / samples.length;
  const level = (10 * Math.log10(power) - QUIET) / (LOUD - QUIET);
  byId("talk").style.setProperty("--level", Math.min(1, Math.max(0, level)).toFixed(1));
}
