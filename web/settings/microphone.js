/** The one setting that is this device's and not a chat's: its microphone. */

import { byId } from "../dom.js";
import { onPress } from "../notice.js";
import { chooseMicrophone, chosenMicrophone, isLoopback, listMicrophones, openMicrophone } from "../sound/microphone.js";
import { app, whenChanged } from "../state.js";
import { offer } from "./form.js";

const select = byId("microphone", HTMLSelectElement);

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
