// Carries what has been typed and not yet delivered across a reload of this tab.

import { byId } from "./dom.js";
import { keep, recall } from "./stored.js";

const KEY = "heartsay-typing";

/** `remembers()` says whether the person lets their words be kept. If not, the browser only warns before leaving. */
export function keepTyping(talk, user, remembers) {
  const save = () => {
    const [waiting, draft] = [talk.waiting, byId("message").value];
    keep(KEY, remembers() && (waiting.length || draft) ? JSON.stringify({ user, waiting, draft }) : null, false);
  };
  const kept = JSON.parse(recall(KEY));
  if (kept?.user === user) {
    byId("message").value ||= kept.draft;
    kept.waiting.forEach(({ text, id }) => talk.say(text, id));
  }
  save();
  talk.addEventListener("typing", save);
  byId("message").addEventListener("input", save);
  addEventListener("beforeunload", (event) => talk.waiting.length && event.preventDefault());
  return save;
}

export const dropTyping = () => keep(KEY, null);
