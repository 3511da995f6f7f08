// The Settings view. How Heartsay sounds and talks is kept by the server, and the rest by this browser.

import { ask, own, request } from "./api.js";
import { byId, html } from "./dom.js";
import { learnCrisisLine } from "./help.js";
import { MICROPHONE_KEY } from "./microphone.js";
import { attempt } from "./problems.js";
import { keep, recall } from "./stored.js";
import { DEVICE_ZONE, capital, percent, useZone } from "./words.js";

const PUSH_KEY = "heartsay-push-to-talk";
const countries = new Intl.DisplayNames("en", { type: "region" });

const form = byId("settings-form");
const valueOf = (field) => {
  if (field.type === "range") return field.valueAsNumber;
  return field.type === "text" ? field.value.trim() : field.value || null;
};

/** Each choice is a value and its label. The first stands for no choice. */
function offer(select, first, choices, chosen) {
  const known = !chosen || choices.some(([value]) => value === chosen);
  const all = [["", first], ...choices, ...(known ? [] : [[chosen, chosen]])];
  select.replaceChildren(...all.map(([value, label]) => html("option", { value }, label)));
  select.value = chosen ?? "";
}

function showAmounts() {
  for (const field of [form.elements.pace, form.elements.volume]) {
    field.ariaValueText = byId(`${field.name}-amount`).textContent = percent(field.value);
  }
}

/** Read the person's settings, and put into effect those that the page obeys. */
export async function readSettings() {
  const settings = await ask("GET", own("settings"));
  useZone(settings.timezone);
  learnCrisisLine(settings.help);
  return settings;
}

export class SettingsView {
  #talk;
  /** Only these are saved: the pace, for one, may since have been changed by asking. */
  #changed = new Set();
  #preview = new Audio();

  constructor(talk) {
    this.#talk = talk;
    form.oninput = ({ target }) => {
      this.#changed.add(target.name);
      byId("settings-status").textContent = "Not saved yet.";
      showAmounts();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#save());
    };
    byId("preview").onclick = () => attempt(() => this.#playPreview());
    byId("microphone").onchange = ({ target }) => {
      keep(MICROPHONE_KEY, target.value || null, true);
      talk.stopListening();
    };
    byId("microphone-find").onclick = () => attempt(() => this.#nameMicrophones());
    byId("push-setting").onchange = ({ target }) => (talk.pushToTalk = target.checked);
    talk.pushToTalk = byId("push-setting").checked = Boolean(recall(PUSH_KEY));
    talk.addEventListener("push", () => {
      byId("push-setting").checked = talk.pushToTalk;
      keep(PUSH_KEY, talk.pushToTalk ? "on" : null, true);
    });
  }

  async show() {
    const [settings] = await Promise.all([readSettings(), this.#listMicrophones()]);
    const choices = {
      voice: ["The usual voice", settings.voices.map(({ id, about }) => [id, `${capital(about)} (${id})`])],
      region: [
        "Automatic",
        settings.regions.map((code) => [code, countries.of(code)]).sort((a, b) => a[1].localeCompare(b[1])),
      ],
      timezone: [`This device’s (${DEVICE_ZONE})`, Intl.supportedValuesOf("timeZone").map((zone) => [zone, zone])],
    };
    for (const field of form.querySelectorAll("[name]")) {
      if (this.#changed.has(field.name)) continue;
      if (choices[field.name]) offer(field, ...choices[field.name], settings[field.name]);
      else field.value = settings[field.name];
    }
    byId("region-line").textContent = settings.help.text;
    byId("settings-fields").disabled = false;
    showAmounts();
  }

  #values(names) {
    return Object.fromEntries([...names].map((name) => [name, valueOf(form.elements[name])]));
  }

  async #save() {
    const names = [...this.#changed];
    if (names.length) await ask("PATCH", own("settings"), this.#values(names));
    names.forEach((name) => this.#changed.delete(name));
    await this.show();
    byId("settings-status").textContent = "Saved.";
  }

  async #playPreview() {
    // An open microphone would take the preview for the person.
    this.#talk.stopListening();
    const response = await request("POST", own("settings", "preview"), this.#values(["voice", "pace", "volume"]));
    URL.revokeObjectURL(this.#preview.src);
    this.#preview.src = URL.createObjectURL(await response.blob());
    await this.#preview.play().catch((error) => {
      if (error.name !== "AbortError") throw new Error("The browser did not play the voice. Press the button again.");
    });
  }

  async #listMicrophones() {
    const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
    const named = devices.filter(
      ({ kind, label, deviceId }) => kind === "audioinput" && label && deviceId !== "default",
    );
    const chosen = recall(MICROPHONE_KEY);
    const choices = named.map(({ deviceId, label }) => [deviceId, label]);
    if (chosen && !named.some(({ deviceId }) => deviceId === chosen)) choices.push([chosen, "The one you chose"]);
    offer(byId("microphone"), "The system’s choice", choices, chosen);
    byId("microphone-find").hidden = !navigator.mediaDevices || named.length > 0;
  }

  /** A browser names its microphones only to a page that may use them. */
  async #nameMicrophones() {
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
      throw new Error("No microphone could be opened. Check that one is plugged in, and that this page may use it.");
    });
    await this.#listMicrophones();
    stream.getTracks().forEach((track) => track.stop());
    byId("microphone").focus();
  }
}
