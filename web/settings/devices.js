/** The signed-in devices: signing a phone in, and signing this or another one out. */

import { get, Refused, send } from "../api.js";
import { deviceId } from "../credentials.js";
import { byId, element, reconcile, setText } from "../dom.js";
import { announce, ask, button, onPress, report } from "../notice.js";
import { signOut } from "../sign-in.js";
import { app, whenChanged } from "../state.js";
import { ago, every } from "../timers.js";

// ISO 18004 asks for this much white around the code.
const QUIET_MODULES = 4;
// A phone that has just scanned a code then shows up by itself.
const POLL_MS = 4000;

const pairing = byId("pairing", HTMLDialogElement);

/** @param {Device} device */
async function remove({ id, name, last_seen }) {
  const text = `It was last seen ${ago(last_seen)}. Its calls end at once, and it will need a new code or link.`;
  if (!(await ask(`Remove ${name}?`, text, { Remove: "danger" }))) return;
  await send(`/api/devices/${id}`, {}, "DELETE").catch((error) => {
    // Another device has removed it already.
    if (!(error instanceof Refused && error.status === 404)) throw error;
  });
  announce(`${name} is signed out.`);
  await showDevices();
  byId("pair").focus();
}

/**
 * @param {Device} device
 * @returns {import("../dom.js").Part}
 */
function devicePart(device) {
  const mine = device.id === deviceId();
  const about = mine ? "This device" : `Last seen ${ago(device.last_seen)}`;
  const build = () => {
    const action = mine ? null : button("plain warn", () => remove(device), "Remove");
    if (action) action.ariaLabel = `Remove ${device.name}`;
    return element("li", "setting", element("strong", "", device.name), element("p", "", about), action);
  };
  return [[device.id, about], build];
}

/** @param {AbortSignal} [stop] */
async function showDevices(stop) {
  /** @type {{devices: Device[]}} */
  const { devices } = await get("/api/devices", stop);
  // Not by when they were seen, or the rows would change places under a finger.
  const place = (/** @type {Device} */ { id, name }) => (id === deviceId() ? "" : `${name} ${id}`);
  reconcile(byId("devices"), devices.sort((one, other) => place(one).localeCompare(place(other))).map(devicePart));
}

whenChanged(
  () => app.screen === "settings" && app.link === "up" && !document.hidden,
  (shown, over) => shown && every(POLL_MS, over, () => showDevices(over).catch(report)),
);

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
  signOut();
});
