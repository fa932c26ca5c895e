/** Opening a real microphone, or saying why there is none. */

import { Problem } from "../notice.js";

const CHOSEN = "orderwire-microphone";
// These record the machine's own output, so the agent would take its own words for the caller's.
const LOOPBACK =
  /blackhole|soundflower|loopback|stereo ?mix|mixage stéréo|mezcla estéreo|what u hear|wave out|monitor of|\.monitor\b|cable output|ishowu/i;

/** @type {Record<string, string>} */
const FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the browser's site settings, then try again.",
  NotFoundError: "There is no microphone. Connect one and try again.",
  NotReadableError: "Another program has the microphone. Close it and try again.",
};

export const chosenMicrophone = () => localStorage.getItem(CHOSEN) ?? "";

/** @param {string} deviceId Empty for the system's own choice. */
export const chooseMicrophone = (deviceId) => localStorage.setItem(CHOSEN, deviceId);

/** @param {string} label */
export const isLoopback = (label) => LOOPBACK.test(label);

/** A browser names them only once the page has been allowed one. */
export async function listMicrophones() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices.filter(({ kind, label, deviceId }) => kind === "audioinput" && label && deviceId !== "default");
}

export function checkSecure() {
  if (isSecureContext) return;
  throw new Error(
    "There is no microphone here: browsers allow one only over HTTPS or on localhost. " +
      "Run “orderwire phone” on the computer, and open the address that it gives. You can still type.",
  );
}

/** @param {string} deviceId */
async function capture(deviceId) {
  const audio = { echoCancellation: true, ...(deviceId && { deviceId: { exact: deviceId } }) };
  try {
    return (await navigator.mediaDevices.getUserMedia({ audio })).getAudioTracks()[0];
  } catch (error) {
    const { name, message } = /** @type {Error} */ (error);
    // The chosen one may have been unplugged.
    if (deviceId && name !== "NotAllowedError") return capture("");
    throw new Error(FAULTS[name] ?? `The microphone could not be opened: ${message}`);
  }
}

/**
 * @param {() => unknown} [again] What to do once the user has picked another.
 * @returns {Promise<MediaStreamTrack>}
 */
export async function openMicrophone(again) {
  checkSecure();
  const track = await capture(chosenMicrophone());
  if (!isLoopback(track.label)) return track;
  // Firefox names the others only while one is open.
  const real = (await listMicrophones().finally(() => track.stop())).filter(({ label }) => !isLoopback(label));
  throw new Problem(
    `“${track.label}” records this computer's own sound, not your voice. ` +
      (real.length ? "Choose a microphone:" : "Connect a microphone and try again."),
    real.map(({ label, deviceId }) => ({ label, run: () => (chooseMicrophone(deviceId), again?.()) })),
  );
}
