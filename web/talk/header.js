/** The top of the Talk screen: whose chat this is, and the offer to catch up with the terminal. */

import { send } from "../api.js";
import { agentName, refreshChat } from "../chats/active.js";
import { byId, setText } from "../dom.js";
import { ask, onPress } from "../notice.js";
import { app, watch } from "../state.js";

watch(() => {
  const { chat, call } = app;
  const doing = chat && { idle: "", working: "Working", approval: "Needs approval" }[chat.activity];
  const elsewhere = app.chatOnCall && !call && "On the line elsewhere";
  const about = chat ? [doing, elsewhere, chat.resumed && chat.title] : [];
  setText(byId("talk-title"), chat?.name ?? "Orderwire");
  setText(byId("talk-about"), about.filter(Boolean).join(" · ") || (chat ? `With ${agentName(chat.agent)}` : ""));
  byId("behind").hidden = !chat?.behind;
  byId("welcome").hidden = Boolean(chat) || !app.chats;
  const title = chat ? `${chat.name} · Orderwire` : "Orderwire";
  if (document.title !== title) document.title = title;
});

onPress(byId("catch-up"), async () => {
  const text = "The agent takes up the terminal's session as it is now, and forgets what was said here since.";
  if (!(await ask("Catch up with the terminal?", text, { "Catch up": "primary" }))) return;
  await send(`/api/chats/${app.chat?.id}/catch-up`);
  await refreshChat();
});
