// Keeps the page's own files, so that it opens with a crisis line while the server is away. It never sees the API.

const CACHE = "heartsay-page";
const ROOT = registration.scope;

async function keepAll() {
  const files = await (await fetch(`${ROOT}page/files.json`)).json();
  await (await caches.open(CACHE)).addAll([ROOT, ...files.map((file) => ROOT + file)]);
}

/** The server's copy whenever there is one, so that an upgrade is never mixed with older files. */
async function freshOrKept(url) {
  const cache = await caches.open(CACHE);
  const response = await fetch(url).catch(() => Response.error());
  if (response.ok) await cache.put(url, response.clone()).catch(() => {});
  // A proxy answers for a server that is down.
  const away = response.type === "error" || response.status >= 500;
  return (away && (await cache.match(url))) || response;
}

addEventListener("install", (event) => event.waitUntil(keepAll()));
addEventListener("activate", (event) => event.waitUntil(clients.claim()));
addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const url = origin + pathname;
  const own = url === ROOT || (url.startsWith(`${ROOT}page/`) && event.request.mode !== "navigate");
  if (own && event.request.method === "GET") event.respondWith(freshOrKept(url));
});
