/** Settings that are not a chat's: this device's microphone, signing a phone in, and signing out. */

import { send } from "../api.js";
import { hangUp } from "../call/phone.js";
import { byId, setText } from "../dom.js";
import { ask, onPress } from "../notice.js";
import { chooseMicrophone, chosenMicrophone, isLoopback, listMicrophones, openMicrophone } from "../sound/microphone.js";
import { app, update, whenChanged } from "../state.js";
import { offer } from "./form.js";

// ISO 18004 asks for this much white around the code.
const QUIET_MODULES = 4;

const select = byId("microphone", HTMLSelectElement);
const pairing = byId("pairing", HTMLDialogElement);

async function showMicrophones() {
  const found = await listMicrophones();
  const options = found.map(({ deviceId, label }) => [deviceId, isLoopback(label) ? `${label} (not a microphone)` : label]);
  offer(select, [["", "System default"], ...options], null);
  found.forEach(({ label }, index) => (select.options[index + 1].disabled = isLoopback(label)));
  select.value = chosenMicrophone();
  select.selectedIndex = Math.max(0, select.selectedIndex);
  byId("find-microphones").hidden = found.length > 0;
}

select.onchange = () => chooseMicrophone(select.value);
navigator.mediaDevices?.addEventListener("devicechange", showMicrophones);
whenChanged(() => app.screen === "settings", (shown) => shown && showMicrophones());
onPress(byId("find-microphones"), async () => {
  const track = await openMicrophone(showMicrophones);
  await showMicrophones().finally(() => track.stop());
});

/** @param {string[]} rows */
function drawQr(rows) {
  const picture = byId("qr", SVGSVGElement);
  const side = rows.length + 2 * QUIET_MODULES;
  const squares = rows.flatMap((row, y) => Array.from(row, (dark, x) => (dark === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  picture.setAttribute("viewBox", `${-QUIET_MODULES} ${-QUIET_MODULES} ${side} ${side}`);
  picture.firstElementChild?.setAttribute("d", squares.join(""));
}

onPress(byId("pair"), async () => {
  const { code, url, qr, expires_in } = await send("/api/pairings");
  drawQr(qr ?? []);
  byId("pairing-scan").hidden = !url;
  byId("pairing-unreachable").hidden = Boolean(url);
  setText(byId("pairing-code"), code);
  setText(byId("pairing-limit"), `It works once, within ${Math.round(expires_in / 60)} minutes.`);
  pairing.showModal();
  const expiry = setTimeout(() => pairing.close(), expires_in * 1000);
  pairing.onclose = () => clearTimeout(expiry);
});
byId("pairing-close").onclick = () => pairing.close();

onPress(byId("sign-out"), async () => {
  if (!(await ask("Sign out?", "This device will need a new code or link.", { "Sign out": "danger" }))) return;
  hangUp();
  update({ link: "signed-out" });
  localStorage.clear();
  history.replaceState(null, "");
  location.reload();
});
