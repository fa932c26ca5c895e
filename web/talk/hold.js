/** Hold to talk: with a pointer or the space bar, or as a toggle for a screen reader. */

import { byId, setText } from "../dom.js";
import { announce, clearNotice, report } from "../notice.js";
import { allowReading } from "../sound/reader.js";
import { app, update, watch, whenChanged } from "../state.js";
import { every } from "../timers.js";
import { post } from "./outbox.js";
import { record } from "./recording.js";
import { clock } from "./unsent.js";

const SHORTEST_S = 0.3;
const SLIDE_PX = 48;
const HINT_MS = 2500;

const hold = byId("hold", HTMLButtonElement);
const hint = byId("hold-hint");
/** @type {AbortController | null} */
let held = null;
/** @type {number | undefined} */
let hiding;

/**
 * @param {"" | "opening" | "recording" | "cancelling"} state
 * @param {string} advice
 */
function show(state, advice) {
  clearTimeout(hiding);
  hold.dataset.state = hint.dataset.state = state;
  hold.ariaPressed = String(Boolean(state));
  hint.hidden = !advice;
  setText(byId("hold-advice"), advice);
  if (!state) hiding = setTimeout(() => (hint.hidden = true), HINT_MS);
}

/** @param {string} advice How to send or cancel, for this way of pressing. */
async function press(advice) {
  if (app.recording || app.call || !app.chat) return;
  const [chatId, { signal }] = [app.chat.id, (held = new AbortController())];
  const over = new AbortController();
  clearNotice();
  update({ recording: true });
  allowReading();
  show("opening", "One moment…");
  let outcome = "";
  try {
    const audio = await record(signal, () => {
      const beganMs = Date.now();
      every(250, over.signal, () => setText(byId("hold-time"), clock((Date.now() - beganMs) / 1000)));
      navigator.vibrate?.(15);
      show("recording", advice);
    });
    if (signal.reason === "cancel") outcome = "Cancelled";
    else if (!audio || audio.seconds < SHORTEST_S) outcome = "Hold the button while you speak";
    // Words that were cut off could mean something else.
    else post({ chatId, audio, held: signal.reason === "send" ? undefined : "The recording was cut off." });
  } catch (error) {
    report(error);
  }
  over.abort();
  held = null;
  show("", outcome);
  if (outcome) announce(outcome);
  update({ recording: false });
}

/** @param {"send" | "cancel" | "cut"} how */
const release = (how) => held?.abort(how);

/** @param {PointerEvent} event */
function isAway({ clientX, clientY }) {
  const { left, right, top, bottom } = hold.getBoundingClientRect();
  return Math.max(left - clientX, clientX - right, top - clientY, clientY - bottom) > SLIDE_PX;
}

const BY_POINTER = "Let go to send. Slide away to cancel.";
hold.onpointerdown = (event) => {
  if (event.button) return;
  hold.setPointerCapture(event.pointerId);
  press(BY_POINTER);
};
hold.onpointermove = (event) => {
  if (!hold.hasPointerCapture(event.pointerId) || !/recording|cancelling/.test(hold.dataset.state ?? "")) return;
  if (isAway(event)) show("cancelling", "Let go to cancel");
  else show("recording", BY_POINTER);
};
hold.onpointerup = (event) => release(isAway(event) ? "cancel" : "send");
hold.onpointercancel = () => release("cut");
hold.oncontextmenu = (event) => event.preventDefault();
// A click that no pointer made: Enter, or a screen reader's.
hold.onclick = ({ detail }) => {
  if (!detail) held ? release("send") : press("Press again to send. Escape cancels.");
};

let bySpace = false;
addEventListener("keydown", (event) => {
  if (event.key === "Escape") release("cancel");
  const other = event.target !== hold && /** @type {Element} */ (event.target).closest?.("button, input, textarea, select, summary, dialog");
  if (event.key !== " " || other || app.screen !== "talk" || app.call) return;
  event.preventDefault();
  bySpace = true;
  if (!event.repeat) press("Let go to send. Escape cancels.");
});
addEventListener("keyup", (event) => {
  if (event.key !== " " || !bySpace) return;
  event.preventDefault();
  bySpace = false;
  release("send");
});
// The key's release would go to another window, and leave the microphone open.
addEventListener("blur", () => {
  if (bySpace) release("cut");
  bySpace = false;
});

watch(() => (hold.disabled = !app.chat));
// The microphone is never open behind a screen that does not show it.
whenChanged(
  () => !document.hidden && app.screen === "talk" && app.chat?.id,
  () => release("cut"),
);
