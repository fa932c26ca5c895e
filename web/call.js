/** One call to the gateway. */

import { callBySocket } from "./socket-line.js";
import { callByWebRtc } from "./webrtc-line.js";

/**
 * @typedef {object} Handset
 * @property {string} chatId
 * @property {MediaStream} microphone
 * @property {MediaStream} earpiece A line adds its track to this.
 * @property {AbortSignal} hangUp
 * @property {() => void} onConnected
 */

/** @type {Record<string, string>} */
const MICROPHONE_FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the browser's settings.",
  NotFoundError: "There is no microphone. Connect one and call again.",
  NotReadableError: "Another program has the microphone. Close it and call again.",
};

async function openMicrophone() {
  if (!isSecureContext) {
    throw new Error("Browsers allow a microphone only on localhost or over HTTPS. Open the page one of those ways.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true } }).catch((error) => {
    throw new Error(MICROPHONE_FAULTS[error.name] ?? `The microphone could not be opened: ${error.message}`);
  });
}

/**
 * Resolves when the call has ended and the microphone is free.
 * @param {() => Promise<string>} openChat Gives the id of the chat to call.
 * @param {HTMLAudioElement} player
 * @param {AbortSignal} hangUp
 * @param {() => void} onConnected
 */
export async function call(openChat, player, hangUp, onConnected) {
  // Playing starts inside the tap, or autoplay rules would silence it.
  const earpiece = (player.srcObject = new MediaStream());
  const blocked = new AbortController();
  player.play().catch(() => blocked.abort());

  const microphone = await openMicrophone();
  try {
    const ended = AbortSignal.any([hangUp, blocked.signal]);
    const handset = { chatId: await openChat(), microphone, earpiece, hangUp: ended, onConnected };
    if (!(await callByWebRtc(handset))) await callBySocket(handset);
  } catch (error) {
    if (!hangUp.aborted && !blocked.signal.aborted) throw error;
  } finally {
    for (const track of microphone.getTracks()) track.stop();
  }
  if (blocked.signal.aborted) throw new Error("The browser blocked the sound. Allow it for this page.");
}
