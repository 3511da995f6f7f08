// Asks what Heartsay may do: on first use, and again from the Privacy button.

import { ask, askUrgently, own } from "./api.js";
import { byId } from "./dom.js";

const SWITCHES = { memory: "allow-memory", voice_emotion: "allow-voice" };

function choose(path, consent) {
  const dialog = byId("consent");
  const first = !consent.asked;
  for (const [name, id] of Object.entries(SWITCHES)) {
    // Nothing is ticked on the person's behalf.
    byId(id).checked = !first && consent[name] && consent.available[name];
    byId(id).disabled = !consent.available[name];
  }
  const limited = Object.values(consent.available).includes(false);
  byId("consent-title").textContent = first ? "Before we talk" : "Privacy";
  byId("consent-limited").hidden = !limited;
  byId("consent-problem").textContent = "";
  byId("allow-both").hidden = limited || !first;
  byId("consent-cancel").hidden = first;
  byId("consent-cancel").onclick = () => dialog.close();
  dialog.showModal();
  return new Promise((resolve) => {
    let chosen = first ? null : consent;
    dialog.onclose = () => (chosen ? resolve(chosen) : dialog.showModal());
    byId("consent-form").onsubmit = async (event) => {
      event.preventDefault();
      const all = event.submitter === byId("allow-both");
      // A switch that the server has turned off was not offered, so it is not agreed to.
      const offered = Object.entries(SWITCHES).filter(([name]) => first || consent.available[name]);
      try {
        const switches = Object.fromEntries(offered.map(([name, id]) => [name, all || byId(id).checked]));
        chosen = await ask("PATCH", path, switches);
        dialog.close();
      } catch (error) {
        byId("consent-problem").textContent = error.message;
      }
    };
  });
}

/** Gives the person's choice, made now or on an earlier visit. With `again`, they are asked anyway. */
export async function askConsent({ again = false } = {}) {
  const path = own("consent");
  const consent = await askUrgently(path);
  return again || !consent.asked ? choose(path, consent) : consent;
}
