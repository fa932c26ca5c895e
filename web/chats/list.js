/** The Chats screen: the chats, and below them the terminal sessions that can be resumed. */

import { get } from "../api.js";
import { byId, element, icon, reconcile, setText } from "../dom.js";
import { button } from "../notice.js";
import { wide } from "../screens.js";
import { app, watch, whenChanged, update } from "../state.js";
import { ago, every, pause } from "../timers.js";
import { offerActions, openChat, resume } from "./actions.js";
import { agentName, pollChats } from "./active.js";

const SESSIONS_POLL_MS = 30_000;

const search = byId("chat-search", HTMLInputElement);
/** @type {Session[]} */
let sessions = [];

const inView = () => app.screen === "chats" || (wide.matches && app.screen !== "drive");

/**
 * Each as its class and its text.
 * @param {Chat} chat
 */
function badgesOf(chat) {
  const unsent = app.outbox.filter(({ chatId }) => chatId === chat.id).length;
  return Object.entries({
    live: (chat.id === app.chat?.id ? app.chatOnCall : chat.on_call) && "On the line",
    working: chat.activity === "working" && "Working",
    asking: chat.activity === "approval" && "Needs approval",
    waiting: chat.waiting > 0 && `${chat.waiting} waiting`,
    unsent: unsent > 0 && `${unsent} unsent`,
    origin: chat.resumed && `Resumed from ${agentName(chat.agent)}`,
  }).filter(([, text]) => text);
}

/**
 * @param {{name: string, when: string, title: string | null, path: string, badges: (string | false)[][]}} facts
 * @param {() => unknown} open
 */
function row({ name, when, title, path, badges }, open) {
  return button(
    "row",
    open,
    element("span", "row-top", element("strong", "", name), element("span", "when", when)),
    title && element("span", "row-title", title),
    element("span", "path", element("bdi", "", path)),
    element("span", "badges", ...badges.map(([kind, text]) => element("span", `badge ${kind}`, text))),
  );
}

/**
 * @param {Chat} chat
 * @returns {import("../dom.js").Part}
 */
function chatPart(chat) {
  const { id, name, project_dir: path } = chat;
  const title = chat.resumed ? chat.title : null;
  const facts = { id, name, title, path, when: ago(chat.last_active), badges: badgesOf(chat), active: id === app.chat?.id };
  const build = () => {
    const open = row(facts, () => openChat(app.chats?.find((now) => now.id === id) ?? chat));
    const more = button("round more", () => offerActions(chat), icon("dots"));
    open.ariaCurrent = String(facts.active);
    more.ariaLabel = `Reset or delete ${name}`;
    return element("li", "", open, more);
  };
  return [facts, build];
}

/**
 * @param {Session} session
 * @returns {import("../dom.js").Part}
 */
function sessionPart(session) {
  const { id, project: name, title, project_dir: path } = session;
  const resumed = app.chats?.some(({ origin_id }) => origin_id === id) ?? false;
  const badges = Object.entries({ working: session.running && "Running", origin: resumed && "Has a chat" }).filter(([, text]) => text);
  const facts = { id, name, title, path, when: `${agentName(session.agent)} · ${ago(session.modified_at)}`, badges };
  return [facts, () => element("li", "session", icon("terminal"), row(facts, () => resume(session)))];
}

search.oninput = () => update({});

watch(() => {
  if (!inView()) return;
  const words = search.value.toLowerCase().split(" ");
  const fits = (/** @type {Chat} */ { name, title, project_dir }) =>
    words.every((word) => `${name} ${title} ${project_dir}`.toLowerCase().includes(word));
  const chats = (app.chats ?? []).filter(fits);
  reconcile(byId("chat-list"), chats.map(chatPart));
  reconcile(byId("session-list"), sessions.map(sessionPart));
  byId("sessions").hidden = !sessions.length;
  byId("no-chats").hidden = app.chats?.length !== 0 || Boolean(search.value);
  setText(byId("no-match"), search.value && !chats.length ? `No chat matches “${search.value}”.` : "");
});

pollChats(inView);

whenChanged(
  () => inView() && !document.hidden && app.link === "up" && app.chats !== null && search.value.trim(),
  async (query, over) => {
    if (query === false) return;
    // Not for each letter that is typed.
    await pause(query ? 200 : 0, over);
    if (over.aborted) return;
    every(SESSIONS_POLL_MS, over, async () => {
      const found = await get(`/api/sessions?limit=12&q=${encodeURIComponent(query)}`, over).catch(() => null);
      sessions = found?.sessions ?? sessions;
      update({});
    });
  },
);
