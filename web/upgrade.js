/** Installs the page, and swaps it for the gateway's when that is another release. */

import { app, whenChanged, update } from "./state.js";

const VERSION = new URL(import.meta.url).pathname.split("/")[2];
const RELOADED_FOR = "orderwire-reloaded-for";
let outdated = false;

async function compareVersions() {
  const response = await fetch("/", { method: "HEAD", cache: "no-store" }).catch(() => null);
  const theirs = response?.ok && response.headers.get("ETag");
  // Once for each, in case a proxy puts in tags of its own.
  if (!theirs || theirs.includes(VERSION) || theirs === sessionStorage.getItem(RELOADED_FOR)) return;
  sessionStorage.setItem(RELOADED_FOR, theirs);
  // Or a slow link would bring the old copy back.
  for (const name of (await globalThis.caches?.keys()) ?? []) if (name === VERSION) await caches.delete(name);
  outdated = true;
  update({});
}

function install() {
  // The one script address that the page's policy lets a string become.
  const policy = /** @type {any} */ (globalThis).trustedTypes?.createPolicy("worker", { createScriptURL: String });
  // A private window or an untrusted certificate has no worker, and the page does without.
  navigator.serviceWorker?.register(policy?.createScriptURL("/worker.js") ?? "/worker.js").catch(() => {});
}

addEventListener("load", install);

// An installed page may stay open for weeks. An upgrade shows as a gateway that went and came back.
whenChanged(
  () => app.link === "up" && !document.hidden,
  (reachable) => reachable && compareVersions(),
);
whenChanged(
  () => outdated && !app.call && !app.recording && app.reading === null,
  (free) => free && location.reload(),
);
