/** Starts the page. Each part joins itself to its elements when it is imported. */

import "./call/headset.js";
import { loadChats, restoreChat } from "./chats/active.js";
import "./chats/list.js";
import "./double-tap.js";
import "./drive.js";
import { report } from "./notice.js";
import { go } from "./screens.js";
import "./settings/form.js";
import "./settings/devices.js";
import "./settings/microphone.js";
import { offerSignIn, openLink } from "./sign-in.js";
import { checkSecure } from "./sound/microphone.js";
import { app } from "./state.js";
import "./talk/call-bar.js";
import "./talk/composer.js";
import "./talk/header.js";
import "./talk/hold.js";
import "./talk/log.js";
import "./upgrade.js";

async function start() {
  const chatId = await openLink();
  if (app.link === "signed-out") return;
  if (chatId) go("talk");
  else restoreChat();
  await loadChats(chatId);
  checkSecure();
}

const restart = () => start().catch(report);
// A link may be pasted into a tab that already shows the page.
addEventListener("hashchange", restart);
offerSignIn(restart);
restart();
