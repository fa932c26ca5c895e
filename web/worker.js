/** The service worker. It keeps a copy of the page, which opens only when the gateway does not answer. */

// The gateway fills these in.
const VERSION = "{version}";
const ASSETS = ["{assets}"];
// On a dead mobile link a request neither fails nor ends.
const PATIENCE_MS = 4000;

// TypeScript cannot hold a worker's types and a page's in one project.
const worker = /** @type {any} */ (globalThis);

async function install() {
  await (await caches.open(VERSION)).addAll(["/", ...ASSETS]);
  await worker.skipWaiting();
}

async function activate() {
  for (const name of await caches.keys()) if (name !== VERSION) await caches.delete(name);
  await worker.clients.claim();
}

/** @param {Request} request */
async function page(request) {
  const fresh = fetch(request);
  /** @type {Promise<undefined>} */
  const late = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const answer = await Promise.race([fresh.catch(() => undefined), late]);
  // A proxy answers for a stopped gateway with a 502 of its own.
  if (answer && answer.status < 500) return answer;
  return (await caches.match("/", { ignoreVary: true })) ?? fresh;
}

/** @param {Request} request */
async function asset(request) {
  return (await caches.match(request, { ignoreVary: true })) ?? fetch(request);
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(install());
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(activate());
worker.onfetch = (/** @type {any} */ event) => {
  const path = new URL(event.request.url).pathname;
  if (path === "/" && event.request.mode === "navigate") event.respondWith(page(event.request));
  if (ASSETS.includes(path)) event.respondWith(asset(event.request));
};
