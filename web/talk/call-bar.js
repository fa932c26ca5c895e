/** The call's state and buttons, at the foot of the Talk screen. */

import { condition } from "../call/condition.js";
import { hangUp, interrupt, placeCall, toggleMute } from "../call/phone.js";
import { chatName } from "../chats/active.js";
import { byId, setIcon, setText } from "../dom.js";
import { app, watch, whenChanged } from "../state.js";

const dock = byId("dock");

byId("call").onclick = placeCall;
byId("hang-up").onclick = hangUp;
byId("mute").onclick = toggleMute;
byId("interrupt").onclick = interrupt;

watch(() => {
  const { call } = app;
  const { name, word, sign } = condition();
  dock.dataset.state = name;
  setIcon(byId("call-sign"), sign);
  setText(byId("call-state"), call ? word : "");
  setText(byId("call-chat"), call?.chatId && call.chatId !== app.chat?.id ? `on ${chatName(call.chatId)}` : "");
  byId("mute").ariaPressed = String(call?.muted ?? false);
  setIcon(byId("mute"), call?.muted ? "mic-off" : "mic");
  byId("interrupt").ariaDisabled = String(call?.state !== "speaking");
});

whenChanged(
  () => Boolean(app.call),
  (calling) => {
    const [shown, hidden] = calling ? ["on-call", "off-call"] : ["off-call", "on-call"];
    const hadFocus = byId(hidden).contains(document.activeElement);
    byId(hidden).hidden = true;
    byId(shown).hidden = false;
    if (hadFocus) byId(calling ? "hang-up" : "call").focus();
  },
);
