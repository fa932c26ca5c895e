/** One WebRTC call to the gateway. */

import { request } from "./api.js";

/** @type {Record<string, string>} */
const MICROPHONE_FAULTS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the browser's settings.",
  NotFoundError: "There is no microphone. Connect one and call again.",
  NotReadableError: "Another program has the microphone. Close it and call again.",
};

async function microphone() {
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
 * @param {HTMLAudioElement} earpiece
 * @param {AbortSignal} hangUp
 * @param {() => void} onConnected
 */
export async function call(openChat, earpiece, hangUp, onConnected) {
  // Playing starts inside the tap, or autoplay rules would silence it.
  const heard = (earpiece.srcObject = new MediaStream());
  const playing = earpiece.play();
  playing.catch(() => {});

  const stream = await microphone();
  const peer = new RTCPeerConnection();
  try {
    hangUp.throwIfAborted();
    for (const track of stream.getTracks()) peer.addTrack(track, stream);
    peer.ontrack = ({ track }) => heard.addTrack(track);
    // The gateway learns our address from our checks, so the offer need not wait for candidates.
    await peer.setLocalDescription();
    const answer = await request(`/api/calls?chat=${await openChat()}`, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: peer.localDescription?.sdp,
    });
    try {
      await peer.setRemoteDescription({ type: "answer", sdp: await answer.text() });
      hangUp.throwIfAborted();
      await new Promise((resolve, reject) => {
        hangUp.onabort = resolve;
        playing.catch(() => reject(new Error("The browser blocked the sound. Allow it for this page.")));
        const transport = peer.getSenders()[0]?.transport;
        transport?.addEventListener("statechange", () => transport.state === "closed" && resolve(null));
        peer.onconnectionstatechange = () => {
          if (peer.connectionState === "connected") onConnected();
          if (peer.connectionState === "failed") reject(new Error("The line dropped. Call again to go on."));
        };
      });
    } finally {
      // It may have ended at the gateway's end already.
      request(answer.headers.get("Location") ?? "", { method: "DELETE" }).catch(() => {});
    }
  } catch (error) {
    if (!hangUp.aborted) throw error;
  } finally {
    peer.close();
    for (const track of stream.getTracks()) track.stop();
  }
}
