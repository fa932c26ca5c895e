/**
 * Every message goes through here. It is on the device's disk until the gateway has it, and its id makes
 * the gateway run it once however often it is sent.
 */

import { Refused, request } from "../api.js";
import { app, update, whenChanged } from "../state.js";
import { backoffMs, pause } from "../timers.js";

const SEND_LIMIT_MS = 20_000;
// An upload gets longer: what it would take at 80 kbit/s.
const SLOWEST_BYTES_PER_MS = 10;

/** The messages sent from this tab whose replies have not come yet. */
export const awaited = /** @type {Set<string>} */ (new Set());

/**
 * @template T
 * @param {IDBRequest<T>} asked
 * @returns {Promise<T>}
 */
const answerTo = (asked) =>
  new Promise((resolve, reject) => {
    asked.onsuccess = () => resolve(asked.result);
    asked.onerror = () => reject(asked.error);
  });

const database = (async () => {
  const opening = indexedDB.open("orderwire");
  opening.onupgradeneeded = () => opening.result.createObjectStore("outbox", { keyPath: "id" });
  return answerTo(opening);
})();

/**
 * Where the browser has no storage to give, messages are still kept for as long as the page is open.
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} use
 */
const onDisk = (use) =>
  database.then((db) => answerTo(use(db.transaction("outbox", "readwrite").objectStore("outbox")))).catch(() => null);

/** @param {Message[]} messages */
const show = (messages) => update({ outbox: messages.sort((one, other) => one.madeAt - other.madeAt) });

/** @param {Message} message */
export async function keep(message) {
  const saved = onDisk((store) => store.put(message));
  show([...app.outbox.filter(({ id }) => id !== message.id), message]);
  await saved;
}

/** @param {string} id */
export async function discard(id) {
  show(app.outbox.filter((message) => message.id !== id));
  await onDisk((store) => store.delete(id));
}

/** @param {Pick<Message, "chatId" | "text" | "audio" | "held">} content */
export function post(content) {
  // randomUUID needs HTTPS, and typing does not.
  const id = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
  awaited.add(id);
  return keep({ ...content, id, madeAt: Date.now() });
}

/** @param {Message} message */
async function deliver(message) {
  const { id, chatId, text, audio } = message;
  const body = new FormData();
  for (const [name, value] of Object.entries({ chat_id: chatId, turn_id: id, wait: "false" })) body.set(name, value);
  if (audio) body.set("audio", new Blob([audio.bytes], { type: audio.type }), "recording");
  else body.set("text", text ?? "");
  const signal = AbortSignal.timeout(SEND_LIMIT_MS + Math.round((audio?.bytes.byteLength ?? 0) / SLOWEST_BYTES_PER_MS));
  try {
    const answer = await (await request("/api/talk", { method: "POST", body, signal })).json();
    await (answer.id === null ? keep({ ...message, held: answer.spoken_notice }) : discard(id));
  } catch (error) {
    // After a sign-in or a restart, it will be taken.
    if (!(error instanceof Refused) || error.status === 401 || error.status === 503) throw error;
    await keep({ ...message, held: error.status === 404 ? "Its chat has been deleted." : error.message });
  }
}

const next = () => (app.link === "signed-out" ? undefined : app.outbox.find(({ held }) => !held));

// One at a time, so that they arrive in the order in which they were made.
whenChanged(next, async (message, over) => {
  for (let failures = 0; message && !over.aborted; await pause(backoffMs(failures++), over)) {
    await deliver(message).catch(() => {});
  }
});

onDisk((store) => store.getAll()).then((kept) => {
  show([...app.outbox, ...(kept ?? []).filter(({ id }) => !app.outbox.some((message) => message.id === id))]);
});
