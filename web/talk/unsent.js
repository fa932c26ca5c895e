/** Messages that are still in the outbox, below the chat's turns. */

import { element, icon } from "../dom.js";
import { button } from "../notice.js";
import { app } from "../state.js";
import { discard, post, whyHeld } from "./outbox.js";

/** @param {number} seconds */
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/**
 * @param {Message} message
 * @param {boolean} stuck
 */
function view(message, stuck) {
  const { id, text, audio } = message;
  const held = whyHeld(message);
  const sendHere = () => post({ ...message, chatId: app.chat?.id ?? "", held: undefined });
  const note = held ? `Not sent. ${held}` : stuck ? "Kept. It is sent when Orderwire answers." : "Sending…";
  return element(
    "article",
    "turn unsent",
    element("p", "said", audio && icon("mic"), audio ? `Recording, ${clock(audio.seconds)}` : text),
    element(
      "p",
      `note mine ${held ? "fault" : ""}`,
      element("span", "", note),
      held && button("link", sendHere, "Send it"),
      (held || stuck) && button("link", () => discard(id), "Discard"),
    ),
  );
}

/**
 * @param {(clientId: string) => boolean} isShown Its turn can arrive before the answer to its request.
 * @returns {import("../dom.js").Part[]}
 */
export function unsentParts(isShown) {
  const stuck = app.link === "down";
  // One whose chat is gone would otherwise be seen nowhere.
  const belongs = (/** @type {Message} */ message) =>
    message.chatId === app.chat?.id || (whyHeld(message) && !app.chats?.some(({ id }) => id === message.chatId));
  return app.outbox
    .filter((message) => belongs(message) && !isShown(message.id))
    .map((message) => [[message.id, whyHeld(message), stuck], () => view(message, stuck)]);
}
