// Between visits, asks whether Heartsay could answer, and says so in a guest's words when it could not.

import { peek } from "./api.js";
import { byId } from "./dom.js";
import { trouble } from "./help.js";

const CHECK_SECONDS = 3;

export function showWaking(waking) {
  byId("begin").dataset.state = waking ? "connecting" : "listening";
  byId("waking").textContent = waking ? "I’m getting ready. Please wait a moment." : "";
}

/** `visiting()` says whether a guest is there. Their call then speaks for itself. */
export async function watchReadiness(visiting) {
  for (;;) {
    // With no answer, Begin still works: the call dials until the server is back.
    const ready = visiting() || (await peek("voice/ready").catch(() => ({}))).ready;
    byId("begin").ariaDisabled = ready === false;
    showWaking(!ready);
    trouble("start", !ready);
    await new Promise((resolve) => setTimeout(resolve, CHECK_SECONDS * 1000));
  }
}
