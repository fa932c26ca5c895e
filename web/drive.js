/** Drive mode: one target, whose colour and sign are the call's state. */

import { condition } from "./call/condition.js";
import { hangUp, interruptOrMute, placeCall } from "./call/phone.js";
import { chatName } from "./chats/active.js";
import { byId, setIcon, setText } from "./dom.js";
import { app, watch, whenChanged } from "./state.js";
import { onAbort } from "./timers.js";

const target = byId("drive-target");

target.onclick = () => (app.call ? interruptOrMute() : placeCall());
byId("drive-hang-up").onclick = () => (hangUp(), target.focus());

watch(() => {
  const { name, word, sign } = condition();
  const { call } = app;
  byId("drive").dataset.state = name;
  target.ariaLabel = !call ? "Call" : call.muted ? "Unmute" : call.state === "speaking" ? "Interrupt" : "Mute";
  setIcon(target, sign);
  setText(byId("drive-word"), word);
  setText(byId("drive-chat"), chatName(call?.chatId));
  byId("drive-hang-up").hidden = !call;
});

// A locked phone may suspend the page, so any call keeps the screen on. Hiding the page drops the lock.
whenChanged(
  () => (app.screen === "drive" || Boolean(app.call)) && !document.hidden,
  async (needed, over) => {
    // A phone that is low on power refuses.
    const lock = needed && (await navigator.wakeLock?.request().catch(() => null));
    if (lock) onAbort(over, () => lock.release());
  },
);
