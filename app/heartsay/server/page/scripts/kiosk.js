// The page for a shared screen. Everyone is a guest, and a visit leaves none of their words behind.

import { suitDevice } from "./device.js";
import { byId, html } from "./dom.js";
import { SLOW_SECONDS, lingerCard } from "./help.js";
import { showWaking, watchReadiness } from "./kiosk-status.js";
import { Presence } from "./presence.js";
import { signIn } from "./sign-in.js";
import { Talk } from "./talk.js";

// The server is told of touches and key presses at most this often.
const STAY_SECONDS = 1;
// Time to find a phone, dial, and dial again if the line is busy.
const CARD_SECONDS = 10 * 60;
// A second press this soon and this near is the rest of a double tap, and not meant for what is now under the finger.
const DOUBLE_TAP_SECONDS = 0.7;
const DOUBLE_TAP_PIXELS = 60;
const SORRY = "Sorry, that didn’t work. Please try again in a moment.";

const talk = new Talk(() => ({ guest: true, greet: true, voice_emotion: byId("allow-voice").checked }));
suitDevice(talk);
const slow = setTimeout(() => showWaking(true), SLOW_SECONDS * 1000);
const me = await signIn(talk);
clearTimeout(slow);
const presence = new Presence(talk, me.kiosk_idle_seconds, { warn: () => byId("still-there").show(), gone: leave });
let stayedAt = 0;

const visiting = () => byId("idle").hidden;

function showScreen(visit) {
  byId("idle").hidden = visit;
  byId("visit").hidden = byId("visit-top").hidden = !visit;
  byId(visit ? "talk" : "begin").focus();
}

function ignoreDoubleTap(first) {
  const ignore = (event) => {
    // Enter in the typing field clicks its button too.
    const typed = !event.detail && event.target.closest("form");
    if (typed || Math.hypot(event.x - first.x, event.y - first.y) > DOUBLE_TAP_PIXELS) return;
    event.preventDefault();
    event.stopPropagation();
  };
  byId("visit").addEventListener("click", ignore, {
    capture: true,
    signal: AbortSignal.timeout(DOUBLE_TAP_SECONDS * 1000),
  });
}

function begin(press) {
  if (byId("begin").ariaDisabled === "true") return;
  ignoreDoubleTap(press);
  // A browser that is already in its own kiosk mode, or a phone, may refuse.
  document.documentElement.requestFullscreen?.().catch(() => {});
  showScreen(true);
  presence.start();
  talk.listen();
}

function leave() {
  if (!visiting()) return;
  presence.stop();
  byId("still-there").close();
  talk.wipe();
  lingerCard(CARD_SECONDS);
  talk.muted = talk.pushToTalk = false;
  byId("no-microphone").hidden = true;
  byId("for-staff").open = false;
  byId("allow-voice").checked = true;
  showScreen(false);
  // The browser's undo history would give the next guest what this one typed. A new field has none.
  byId("message").replaceWith(byId("message").cloneNode());
}

function stay() {
  if (!presence.touch() || performance.now() - stayedAt < STAY_SECONDS * 1000) return;
  stayedAt = performance.now();
  talk.stay();
}

function carryOn() {
  byId("still-there").close();
  byId("talk").focus();
  presence.start();
  talk.stay();
}

/** A guest can mend nothing, so the cause is kept for staff. */
function apologise(event) {
  event.preventDefault();
  if (!event.detail.microphone) return talk.notice(SORRY);
  byId("no-microphone").hidden = false;
  byId("microphone-fault").textContent = event.detail.message;
  talk.connect();
}

function promptButton(text) {
  const onclick = () => {
    talk.allowSound();
    talk.say(text);
  };
  return html("button", { onclick }, text);
}

byId("prompts").append(...me.kiosk_prompts.map(promptButton));
talk.addEventListener("problem", apologise);
talk.addEventListener("repeated", ({ detail: { text } }) => talk.captions.delivered(text));
talk.addEventListener("sound", () => (byId("no-microphone").hidden = true));
talk.addEventListener("ready", ({ detail }) => presence.retime(detail.idle_seconds));
talk.addEventListener("ended", ({ detail: { code } }) => (code === "idle" || code === "time_limit") && leave());
for (const sign of ["pointerdown", "keydown", "input"]) addEventListener(sign, stay);
addEventListener("pagehide", leave);
addEventListener("contextmenu", (event) => event.preventDefault());
byId("begin").onclick = begin;
byId("leave").onclick = byId("afresh").onclick = leave;
byId("carry-on").onclick = carryOn;
showScreen(false);
watchReadiness(visiting);
