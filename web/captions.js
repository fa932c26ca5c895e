/** A chat's turns, kept up to date. Text is only ever set as text. */

import { events, json, request } from "./api.js";

/** @typedef {{id: number, transcript: string, reply: string, state: string, heard: string | null, detail: string}} Turn */

/** @type {Record<string, string>} */
const NOTES = { waiting: "Waiting", running: "Working", unfinished: "Unfinished, so not sent to the agent" };

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

/**
 * @param {Turn} turn
 * @param {string} [note]
 */
function parts({ transcript, reply, state, heard, detail }, note = NOTES[state] ?? detail) {
  const text = reply.trim();
  const cut = heard !== null && text.startsWith(heard) ? heard.length : text.length;
  const unheard = text.slice(cut) && element("span", "unheard", text.slice(cut));
  return [
    element("p", "caller", transcript),
    element("p", "reply", text.slice(0, cut), unheard),
    element("p", "note", note),
  ];
}

/**
 * Shows the chat in `log` until `stop`, or until the stream ends.
 * @param {string} chatId
 * @param {HTMLElement} log
 * @param {AbortSignal} stop
 */
export async function showCaptions(chatId, log, stop) {
  /** @type {Map<number, {turn: Turn, article: HTMLElement}>} */
  const shown = new Map();

  /**
   * @param {Turn} turn
   * @param {string} [note]
   */
  function show(turn, note) {
    const article = shown.get(turn.id)?.article ?? log.appendChild(element("article", ""));
    shown.set(turn.id, { turn, article });
    article.dataset.state = turn.state;
    article.replaceChildren(...parts(turn, note));
  }

  // The stream opens first, so that nothing falls between the two. It starts with the turns under way.
  const stream = await request(`/api/chats/${chatId}/events`, { signal: stop });
  const { turns } = await json(`/api/chats/${chatId}/turns`);
  stop.throwIfAborted();
  log.replaceChildren();
  for (const turn of turns) show(turn);
  log.scrollTop = log.scrollHeight;

  for await (const event of events(stream)) {
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
    const known = shown.get(event.id);
    if (event.type === "turn") show(event.turn);
    if (event.type === "text" && known) show({ ...known.turn, reply: known.turn.reply + event.delta });
    if (event.type === "tool" && known) show(known.turn, `Using ${event.name.replaceAll("_", " ")}`);
    if (event.type === "removed") known?.article.remove();
    if (following) log.scrollTop = log.scrollHeight;
  }
}
