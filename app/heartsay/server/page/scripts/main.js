// The page for a person with a memory of their own: signs in, asks consent, and joins the views together.

import { actAs, ask, own } from "./api.js";
import { askConsent } from "./consent.js";
import { suitDevice } from "./device.js";
import { byId } from "./dom.js";
import { forgotten, whenForgotten } from "./forgetting.js";
import { forgetClosedCards, keepCardFor } from "./help.js";
import { MemoryView } from "./memory.js";
import { showMoodNow, showMoodOverWeeks } from "./mood.js";
import { PastView } from "./past.js";
import { Present } from "./present.js";
import { attempt } from "./problems.js";
import { Reminders } from "./reminders.js";
import { offerSample } from "./sample.js";
import { SettingsView, readSettings } from "./settings.js";
import { signIn, signOut } from "./sign-in.js";
import { followTheme } from "./theme.js";
import { offerTransfer } from "./transfer.js";
import { keepTyping } from "./typing.js";
import { Views } from "./views.js";
import { VisitView } from "./visit.js";
import { Week } from "./week.js";

const RETRY_SECONDS = 3;
// A slow store must not keep the person from talking.
const HISTORY_SECONDS = 3;

const present = new Present();
const { talk } = present;
followTheme();
suitDevice(talk);
const me = await signIn(talk);
actAs(me.user);
byId("who").textContent = `${me.token_needed ? "Signed in" : "Talking"} as ${me.user}`;
keepCardFor(me.user);

const [past, week, memory, settings] = [new PastView(), new Week(), new MemoryView(), new SettingsView(talk)];
const visit = new VisitView((id) => present.carryOn(id));
const reminders = new Reminders(talk, () => present.remembers);
const views = new Views({
  talk: () => {},
  past: () => past.show(),
  visit: (steps, options) => visit.show(steps, options),
  mood: () => Promise.all([showMoodNow(present.latest), showMoodOverWeeks(), week.show()]),
  memory: () => Promise.all([memory.show(), reminders.check()]),
  settings: () => settings.show(),
});
let saveTyping;

function obey(consent) {
  present.remembers = consent.memory && consent.available.memory;
  document.querySelectorAll(".memory-off").forEach((sign) => (sign.hidden = present.remembers));
  saveTyping?.();
}

/** Nothing can be said until the person has made their choice. */
async function begin() {
  byId("controls").inert = byId("composer").inert = true;
  try {
    obey(await askConsent());
  } catch (error) {
    talk.notice(`${error.message} Trying again…`);
    return void setTimeout(begin, RETRY_SECONDS * 1000);
  }
  talk.notice("");
  // The time zone first, as every view writes dates in it.
  const loading = attempt(() => readSettings().then(() => present.reload())).then(() => attempt(() => views.show()));
  await Promise.race([loading, new Promise((resolve) => setTimeout(resolve, HISTORY_SECONDS * 1000))]);
  reminders.check();
  saveTyping ??= keepTyping(talk, me.user, () => present.remembers);
  byId("controls").inert = byId("composer").inert = false;
}

whenForgotten(async ({ erased }) => {
  views.emptyOthers();
  byId("announcer").replaceChildren();
  present.clear();
  if (!erased) return attempt(() => Promise.all([present.reload(), reminders.drop(), views.show()]));
  talk.wipe();
  forgetClosedCards();
  for (const field of document.querySelectorAll("[role=search] input")) {
    field.value = "";
    field.dispatchEvent(new Event("input"));
  }
  await attempt(() => Promise.all([reminders.drop(), views.show()]));
  begin();
});

talk.addEventListener("forgotten", () => forgotten().then(() => talk.captions.divide("Forgotten", { always: true })));
// On another device, memory may have been turned off, or something forgotten.
talk.addEventListener("renewed", () =>
  attempt(async () => {
    obey(await ask("GET", own("consent")));
    if (present.remembers) await present.reload();
  }),
);
talk.addEventListener("turn", () => views.current === "mood" && attempt(() => views.show()));
talk.addEventListener("call", ({ detail: { open, listening } }) => {
  if (!open && document.activeElement === byId("end")) byId("talk").focus();
  byId("end").hidden = !open;
  byId("live").hidden = !listening;
});
byId("end").onclick = () => talk.end();
byId("sign-out").onclick = () => signOut(talk);
byId("sign-out").hidden = !me.token_needed;
byId("privacy").onclick = () =>
  attempt(async () => {
    const remembered = present.remembers;
    obey(await askConsent({ again: true }));
    if (present.remembers !== remembered) await reminders.drop();
  });
offerSample(talk);
offerTransfer(() => Promise.all([readSettings(), views.show()]));
begin();
