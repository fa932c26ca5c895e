/** The active chat's turns, kept up to date. Only the latest are fetched, however long the chat is. */

import { follow, get } from "../api.js";
import { loadChats, refreshChat, setChat } from "../chats/active.js";
import { byId, reconcile } from "../dom.js";
import { announce, onPress, report } from "../notice.js";
import { mustBeSilent, read } from "../sound/reader.js";
import { app, update, watch, whenChanged } from "../state.js";
import { awaited, discard, whyHeld } from "./outbox.js";
import { holdingStill, keepUp } from "./scroll.js";
import { hasEnded, TurnView } from "./turn.js";
import { unsentParts } from "./unsent.js";

const PAGE = 30;

const earlier = byId("earlier");
/** @type {Map<string, TurnView>} */
const views = new Map();
/** @type {Set<TurnView>} */
const stale = new Set();
/** @type {Set<string>} */
const calls = new Set();
let loaded = false;
let frame = 0;

function draw() {
  cancelAnimationFrame(frame);
  frame = 0;
  const changed = stale.size > 0;
  for (const view of stale) view.draw();
  stale.clear();
  const ordered = [...views].sort(([one], [other]) => Number(one) - Number(other));
  const unsent = unsentParts((clientId) => ordered.some(([, view]) => view.turn.turn_id === clientId));
  reconcile(byId("turns"), ordered.map(([id, view]) => [[view.chatId, id], () => view.article]));
  reconcile(byId("unsent"), unsent);
  byId("no-turns").hidden = !loaded || views.size + unsent.length > 0;
  if (changed) keepUp();
}

/** @param {Iterable<TurnView | undefined>} changed */
function drawSoon(changed = []) {
  for (const view of changed) if (view) stale.add(view);
  frame ||= requestAnimationFrame(draw);
}

/**
 * @param {string} chatId
 * @param {Turn} turn
 */
function put(chatId, turn) {
  const before = views.get(turn.id)?.turn;
  const view = views.get(turn.id) ?? new TurnView(chatId, turn);
  view.turn = turn;
  views.set(turn.id, view);
  drawSoon([view]);
  // It had arrived after all, and only the answer was lost.
  if (app.outbox.some((message) => message.id === turn.turn_id && whyHeld(message))) discard(turn.turn_id ?? "");
  if (turn.approvals.length > (before?.approvals.length ?? Infinity)) announce("The agent needs your approval.");
  if (!hasEnded(turn)) return;
  const aloud = awaited.delete(turn.turn_id ?? "") && app.chat?.settings.audio_response;
  if (aloud && turn.reply) read(chatId, turn.id);
  else if (before && !hasEnded(before) && !mustBeSilent()) announce(turn.reply);
}

/**
 * @param {string} chatId
 * @param {AbortSignal} stop
 */
async function loadLatest(chatId, stop) {
  /** @type {{turns: Turn[], more: boolean}} */
  const { turns, more } = await get(`/api/chats/${chatId}/turns?limit=${PAGE}`, stop);
  // Earlier turns stay only if these join up with them.
  const joined = more && views.has(turns[0].id);
  for (const id of views.keys()) {
    if (!turns.some((turn) => turn.id === id) && !(joined && Number(id) < Number(turns[0].id))) views.delete(id);
  }
  for (const turn of turns) put(chatId, turn);
  if (!joined) earlier.hidden = !more;
  loaded = true;
  noteActivity();
  draw();
}

async function loadEarlier() {
  const chatId = app.chat?.id ?? "";
  const oldest = Math.min(...Array.from(views.keys(), Number));
  const { turns, more } = await get(`/api/chats/${chatId}/turns?limit=${PAGE}&before=${oldest}`);
  if (app.chat?.id !== chatId) return;
  holdingStill(() => {
    for (const turn of turns) put(chatId, turn);
    earlier.hidden = !more;
    draw();
  });
}

/** The header, the list and drive mode then need not wait for the next poll. */
function noteActivity() {
  const open = [...views.values()].map(({ turn }) => turn).filter((turn) => !hasEnded(turn));
  const asks = open.some(({ approvals }) => approvals.some(({ decision }) => !decision));
  const activity = asks ? "approval" : open.length ? "working" : "idle";
  const waiting = open.filter(({ state }) => state === "waiting").length;
  if (app.chat) setChat({ ...app.chat, activity, waiting });
}

/**
 * @param {string} chatId
 * @param {AbortSignal} stop
 * @param {ChatEvent} event
 */
async function take(chatId, stop, event) {
  const view = "id" in event ? views.get(event.id) : undefined;
  switch (event.type) {
    case "open":
      calls.clear();
      update({ chatOnCall: false });
      refreshChat().catch(report);
      // The stream is open first and starts with the turns under way, so nothing falls between the two.
      return loadLatest(chatId, stop);
    case "turn":
      put(chatId, event.turn);
      return noteActivity();
    case "text":
      if (view) view.turn.reply += event.delta;
      return drawSoon([view]);
    case "tool":
      view?.turn.tools.push({ name: event.name, subject: event.subject });
      return drawSoon([view]);
    case "removed":
      views.delete(event.id);
      return drawSoon();
    case "speaking":
      return update({ speaking: event });
    case "call":
      calls[event.state === "ended" || event.state === "moved" ? "delete" : "add"](event.call);
      if (event.state !== "speaking" && app.reading === null) update({ speaking: null });
      return update({ chatOnCall: calls.size > 0 });
    case "chat":
      return void refreshChat().catch(report);
    case "deleted":
      return void loadChats().catch(report);
  }
}

whenChanged(
  () => app.chat?.id,
  () => {
    views.clear();
    awaited.clear();
    [loaded, earlier.hidden] = [false, true];
    update({ chatOnCall: app.chat?.on_call ?? false, speaking: null });
    draw();
  },
);

// A browser has only six connections to a host for all its tabs, so a hidden one lets go of its own.
whenChanged(
  () => app.link !== "signed-out" && (!document.hidden || awaited.size > 0 || app.reading !== null) && app.chat?.id,
  (chatId, stop) => chatId && follow(chatId, stop, (event) => take(chatId, stop, event)),
);

whenChanged(
  () => app.speaking,
  (speaking, over) => {
    const view = views.get(speaking?.id ?? "");
    drawSoon([view]);
    over.onabort = () => drawSoon([view]);
  },
);
whenChanged(
  () => `${app.reading} ${mustBeSilent()} ${app.chat?.context_from}`,
  () => drawSoon(views.values()),
);
watch(drawSoon);

onPress(earlier, loadEarlier);
