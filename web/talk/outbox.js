/**
 * Every message goes through here. It is on the device's disk until the gateway has it, and its id makes
 * the gateway run it once however often it is sent. The tabs share that disk, and it decides what is still wanted.
 */

import { Refused, request } from "../api.js";
import { randomId, signInId } from "../credentials.js";
import { app, update, whenChanged } from "../state.js";
import { backoffMs, pause } from "../timers.js";

const SEND_LIMIT_MS = 20_000;
// An upload gets longer: what it would take at 80 kbit/s.
const SLOWEST_BYTES_PER_MS = 10;

/** The messages sent from this tab whose replies have not come yet. */
export const awaited = /** @type {Set<string>} */ (new Set());

/** Those that are only in this tab: not yet on the disk, or refused by it. */
const unsaved = /** @type {Set<string>} */ (new Set());
/** It carries the id of each message that a tab has changed or discarded. */
const otherTabs = new BroadcastChannel("orderwire-outbox");

/** @type {Promise<IDBDatabase>} */
const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("orderwire");
  opening.onupgradeneeded = () => opening.result.createObjectStore("outbox", { keyPath: "id" });
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

/**
 * Null where the browser has no storage to give. Messages are then kept for as long as the page is open.
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} use
 * @returns {Promise<T | null>}
 */
async function onDisk(use) {
  try {
    const transaction = (await database).transaction("outbox", "readwrite");
    const asked = use(transaction.objectStore("outbox"));
    // A full disk shows only when the transaction ends.
    return await new Promise((resolve) => {
      transaction.oncomplete = () => resolve(asked.result);
      transaction.onabort = () => resolve(null);
    });
  } catch {
    return null;
  }
}

/** @param {Message[]} messages */
const show = (messages) => update({ outbox: messages.sort((one, other) => one.madeAt - other.madeAt) });

/**
 * @param {string} id
 * @param {Message} [message] Without it, there is no such message any more.
 */
const replace = (id, message) => show([...app.outbox.filter((each) => each.id !== id), ...(message ? [message] : [])]);

/**
 * Why it waits for the user's word, if it does. Whoever signs in may not be who wrote it, or want it by then.
 * @param {Message} message
 */
export const whyHeld = (message) =>
  message.held ?? (message.signInId === signInId() ? undefined : "This device was signed out meanwhile.");

/** @param {Message} message */
async function keep(message) {
  unsaved.add(message.id);
  replace(message.id, message);
  if ((await onDisk((store) => store.put(message))) !== null) unsaved.delete(message.id);
  otherTabs.postMessage(message.id);
}

/** @param {string} id */
export async function discard(id) {
  replace(id);
  await onDisk((store) => store.delete(id));
  unsaved.delete(id);
  otherTabs.postMessage(id);
}

/**
 * Takes up what another tab has done with a message that this one shows too.
 * @param {string} id
 */
async function refresh(id) {
  const stored = unsaved.has(id) ? null : await onDisk((store) => store.get(id));
  if (stored !== null && !unsaved.has(id) && app.outbox.some((message) => message.id === id)) replace(id, stored);
}

/** @param {Pick<Message, "chatId" | "text" | "audio" | "held"> & Partial<Message>} content A kept one keeps its id. */
export function post(content) {
  const message = { id: randomId(), madeAt: Date.now(), ...content, signInId: signInId() };
  awaited.add(message.id);
  return keep(message);
}

const next = () => (app.link === "signed-out" ? undefined : app.outbox.find((message) => !whyHeld(message)));

/**
 * @param {Message} message
 * @param {AbortSignal} unwanted
 */
async function deliver(message, unwanted) {
  const { id, chatId, text, audio } = message;
  const body = new FormData();
  for (const [name, value] of Object.entries({ chat_id: chatId, turn_id: id, wait: "false" })) body.set(name, value);
  if (audio) body.set("audio", new Blob([audio.bytes], { type: audio.type }), "recording");
  else body.set("text", text ?? "");
  const limit = AbortSignal.timeout(SEND_LIMIT_MS + Math.round((audio?.bytes.byteLength ?? 0) / SLOWEST_BYTES_PER_MS));
  const signal = AbortSignal.any([limit, unwanted]);
  try {
    const answer = await (await request("/api/talk", { method: "POST", body, signal })).json();
    await (answer.id === null ? keep({ ...message, held: answer.spoken_notice }) : discard(id));
  } catch (error) {
    // After a restart it will be taken, and after a sign-in it is offered again.
    if (!(error instanceof Refused) || error.status === 401 || error.status === 503) throw error;
    await keep({ ...message, held: error.status === 404 ? "Its chat has been deleted." : error.message });
  }
}

// One at a time, so that they arrive in the order in which they were made.
whenChanged(
  () => next()?.id,
  async (id, over) => {
    for (let failures = 0; id && !over.aborted; await pause(backoffMs(failures++), over)) {
      // A tab that was frozen has not heard of a discard.
      await refresh(id);
      const message = next();
      if (message?.id === id) await deliver(message, over).catch(() => {});
    }
  },
);

otherTabs.onmessage = ({ data }) => refresh(data);
onDisk((store) => store.getAll()).then((kept) => {
  show([...app.outbox, ...(kept ?? []).filter(({ id }) => !app.outbox.some((message) => message.id === id))]);
});
