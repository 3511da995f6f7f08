// Requests to the server, with the token if there is one.

import { html } from "./dom.js";
import { SLOW_SECONDS, trouble } from "./help.js";
import { discard, keep, recall } from "./stored.js";
import { NAME } from "./words.js";

const TOKEN_KEY = "heartsay-token";
// Long enough for any browser to have started the download.
const DOWNLOAD_SECONDS = 60;
const FAILED = `${NAME} could not do that just now. Please try again in a moment.`;

let token = recall(TOKEN_KEY);
/** What the browser's storage held for this tab. That is null where storage is turned off. */
let stored = token;
let user;

/** Fires `refused` when the server no longer takes the token. */
export const access = new EventTarget();

export function keepToken(value, lasting) {
  token = value;
  keep(TOKEN_KEY, value, lasting);
  stored = recall(TOKEN_KEY);
}

/** Stop using this tab's token, and say whether it had one. One that another tab has stored since stays. */
export function dropToken() {
  const had = Boolean(token);
  discard(TOKEN_KEY, token);
  token = null;
  return had;
}

export const signedOutElsewhere = () => recall(TOKEN_KEY) !== stored;

const authorization = (value) => (value ? { Authorization: `Bearer ${value}` } : {});

export const visitorWith = async (value) => (await request("GET", "me", undefined, value)).json();

/** Get something that nobody is waiting for, so that a failure does not raise the crisis line. */
export async function peek(path) {
  const response = await fetch(`v1/${path}`, { headers: authorization(token) });
  if (!response.ok) throw new Error(FAILED);
  return response.json();
}

/** The token for a code that signs in once. */
export const tokenFor = async (code) => (await ask("POST", "../pair", { code })).token;

export const subprotocols = () => (token ? ["heartsay", `heartsay.token.${token}`] : ["heartsay"]);

/** The response, or an Error with a `status` and a message fit to show. `body` is a file, or is sent as JSON. */
export async function request(method, path, body, bearer = token) {
  const json = body && !(body instanceof Blob);
  const headers = { ...authorization(bearer), ...(json && { "Content-Type": "application/json" }) };
  let response;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body: json ? JSON.stringify(body) : body });
  } catch {
    trouble("request", true);
    throw new Error(`${NAME} cannot be reached. Check the connection, and that the server is running.`);
  }
  // A proxy answers for a server that is down.
  trouble("request", response.status >= 500);
  if (response.ok) return response;
  if (response.status === 401) access.dispatchEvent(new Event("refused"));
  // The cause of a failure on the server is in its log, and means nothing to the person.
  const refusal = response.status < 500 && (await response.json().catch(() => null));
  throw Object.assign(new Error(refusal?.error?.message ?? FAILED), { status: response.status });
}

export const ask = async (method, path, body) => (await request(method, path, body)).json();

/** Get something that nothing can be said without. If it hangs or is refused, the crisis line shows. */
export async function askUrgently(path) {
  const slow = setTimeout(() => trouble("request", true), SLOW_SECONDS * 1000);
  try {
    return await ask("GET", path);
  } catch (error) {
    trouble("request", true);
    throw error;
  } finally {
    clearTimeout(slow);
  }
}

export async function download(path, name) {
  const href = URL.createObjectURL(await (await request("GET", path)).blob());
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_SECONDS * 1000);
}

/** Say whose routes `own` leads to. */
export function actAs(name) {
  user = name;
}

export const own = (...steps) => ["users", user, ...steps].map(encodeURIComponent).join("/");
