/** The list of chats, and which of them is active. */

import { get, send } from "../api.js";
import { tell } from "../notice.js";
import { app, update, whenChanged } from "../state.js";
import { every } from "../timers.js";

const LAST = "orderwire-chat";
const POLL_MS = 4000;
let changes = 0;

/** @param {string} agent */
export const agentName = (agent) => (agent === "claude" ? "Claude Code" : agent);

/** @param {string} [id] Without it, the active chat's. */
export function chatName(id) {
  return (app.chats?.find((chat) => chat.id === id) ?? app.chat)?.name ?? "Orderwire";
}

/**
 * Makes it the active one, with these facts.
 * @param {Chat | null} chat
 */
export function setChat(chat) {
  if (chat?.id !== app.chat?.id) changes++;
  const known = app.chats?.some(({ id }) => id === chat?.id);
  const chats = !chat ? app.chats : known ? app.chats?.map((old) => (old.id === chat.id ? chat : old)) : [chat, ...(app.chats ?? [])];
  update({ chat: chat && chat.id === app.chat?.id ? { ...app.chat, ...chat } : chat, chats });
  localStorage.setItem(LAST, JSON.stringify(app.chat));
}

/** The chat of the last visit, so that a message can be written while the gateway is away. */
export function restoreChat() {
  if (!app.chat) update({ chat: JSON.parse(localStorage.getItem(LAST) ?? "null") });
}

/** @param {string} [wanted] The chat to make active. */
export async function loadChats(wanted) {
  const before = changes;
  /** @type {{chats: Chat[]}} */
  const { chats } = await get("/api/chats");
  // A list that was overtaken may lack a chat that has just been made.
  if (before !== changes && !wanted && app.chats) return;
  update({ chats });
  const named = chats.find(({ id }) => id === wanted);
  if (wanted && !named) tell("That chat no longer exists.");
  if (named || !chats.some(({ id }) => id === app.chat?.id)) setChat(named ?? chats[0] ?? null);
}

/**
 * What it is doing is left to its events, which may be newer.
 * @param {Chat} chat
 */
function takeDetail(chat) {
  if (app.chat?.id === chat.id) setChat({ ...chat, activity: app.chat.activity, waiting: app.chat.waiting });
}

/** Fetches the active chat again, with what only its own record has. */
export async function refreshChat() {
  if (app.chat) takeDetail(await get(`/api/chats/${app.chat.id}`));
}

/** @param {Partial<ChatSettings>} settings */
export async function changeSettings(settings) {
  takeDetail(await send(`/api/chats/${app.chat?.id}/settings`, settings, "PATCH"));
}

/**
 * Keeps the list fresh while `needed`. It also notices a gateway that has come back.
 * @param {() => boolean} needed
 */
export function pollChats(needed) {
  whenChanged(
    () => !document.hidden && app.chats !== null && app.link === "up" && needed(),
    (polling, over) => polling && every(POLL_MS, over, () => loadChats().catch(() => {})),
  );
  whenChanged(
    () => !document.hidden && app.link === "down",
    (down, over) => down && every(POLL_MS / 2, over, () => loadChats().catch(() => {})),
  );
}
