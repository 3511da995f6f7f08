// Finds out who is here, asks for a token when the server needs one, and clears the page when that sign-in ends.

import { access, askUrgently, dropToken, keepToken, peek, signedOutElsewhere, tokenFor, visitorWith } from "./api.js";
import { byId } from "./dom.js";
import { forgetCard, learnCrisisLine } from "./help.js";
import { keep, recall } from "./stored.js";
import { dropTyping } from "./typing.js";

const RETRY_SECONDS = 3;
// An idle tab shows its memories for about this long after its token is revoked.
const RECHECK_SECONDS = 5;
// Anything else could not be sent in a header.
const TOKEN = /^[\w.~+-]+$/;
// The end of a link that signs in once.
const PAIRING = /#pair=([\w-]+)$/;
// Carries the reason for a sign-out across the reload.
const REASON_KEY = "heartsay-signed-out";
const REVOKED = "You were signed out, because your token is no longer accepted.";
const LOCKED = "This server now needs a token.";
const ELSEWHERE = "You were signed out in another tab.";

const tabs = new BroadcastChannel("heartsay-sign-out");
let leaving = false;

async function whoAmI(talk) {
  for (;;) {
    try {
      const me = await askUrgently("me");
      learnCrisisLine(me.help);
      talk.notice("");
      return me;
    } catch (error) {
      talk.notice(`${error.message} Trying again…`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_SECONDS * 1000));
    }
  }
}

function askForToken(reason) {
  const dialog = byId("sign-in");
  dialog.onclose = () => dialog.showModal();
  dialog.showModal();
  byId("sign-in-problem").textContent = reason;
  return new Promise((resolve) => {
    byId("sign-in-form").onsubmit = async (event) => {
      event.preventDefault();
      const given = byId("token").value.trim();
      byId("sign-in-problem").textContent = "";
      try {
        // An app on a phone's home screen is not opened by a link, so one can be pasted.
        const code = given.match(PAIRING)?.[1];
        const token = code ? await tokenFor(code) : given;
        const me = TOKEN.test(token) && (await visitorWith(token));
        if (!me?.signed_in) throw new Error("That token is not known here. Check that all of it was copied.");
        if (!me.user && !me.kiosk) throw new Error("That token is a front end’s. Sign in with one of your own.");
        keepToken(token, Boolean(code) || byId("stay-signed-in").checked);
        byId("token").value = "";
        dialog.onclose = null;
        dialog.close();
        resolve(me);
      } catch (error) {
        byId("sign-in-problem").textContent = error.message;
      }
    };
  });
}

/** Start over. Nothing of this person is left for whoever signs in next, even if the reload hangs. */
function leave(talk, reason) {
  if (leaving) return;
  leaving = true;
  document.body.hidden = true;
  talk.wipe();
  dropToken();
  forgetCard();
  dropTyping();
  keep(REASON_KEY, reason, false);
  location.reload();
}

/** Sign out of every tab of this browser. */
export function signOut(talk) {
  tabs.postMessage(null);
  leave(talk, null);
}

function watch(talk, me) {
  const refused = () => leave(talk, me.token_needed ? REVOKED : LOCKED);
  const recheck = async () => {
    if (signedOutElsewhere()) return leave(talk, ELSEWHERE);
    const now = await peek("me").catch(() => me);
    if (!now.signed_in) refused();
    else if (now.kiosk !== me.kiosk || now.user !== me.user) location.reload();
  };
  access.addEventListener("refused", refused);
  talk.addEventListener("ended", ({ detail: { code } }) => code === "invalid_api_key" && refused());
  // A browser is not told why a WebSocket was refused.
  talk.addEventListener("dropped", recheck);
  // A server that is given its first token closes to an open page too.
  setInterval(recheck, RECHECK_SECONDS * 1000);
  if (!me.token_needed) return;
  tabs.onmessage = () => leave(talk, ELSEWHERE);
  // A tab in the background may have been frozen, and missed both.
  document.addEventListener("visibilitychange", () => document.hidden || recheck());
}

/** Sign in by the link that opened the page, if it was one. Gives the reason if that failed. */
async function pair() {
  addEventListener("hashchange", () => PAIRING.test(location.hash) && location.reload());
  const code = location.hash.match(PAIRING)?.[1];
  if (!code) return null;
  history.replaceState(null, "", location.pathname);
  try {
    keepToken(await tokenFor(code), true);
    return null;
  } catch (error) {
    return error.message;
  }
}

/** Gives what /v1/me says, once the server accepts this visitor. */
export async function signIn(talk) {
  let reason = (await pair()) ?? recall(REASON_KEY) ?? "";
  keep(REASON_KEY, null);
  let me = await whoAmI(talk);
  if (!me.signed_in && dropToken()) {
    reason = REVOKED;
    // The server may have stopped needing one.
    me = await whoAmI(talk);
  }
  if (!me.signed_in) me = await askForToken(reason);
  watch(talk, me);
  byId("message").maxLength = me.max_text_chars;
  return me;
}
