/** A call's audio over WebRTC. */

import { request } from "./api.js";

// With no network the browser has no candidates. On a network, a call connects well within the second limit.
const CANDIDATE_LIMIT_MS = 700;
const CONNECT_LIMIT_MS = 4000;

/**
 * Resolves when the call has ended: to false if it could not connect.
 * @param {import("./call.js").Handset} handset
 */
export async function callByWebRtc({ chatId, microphone, earpiece, hangUp, onConnected }) {
  const peer = new RTCPeerConnection();
  /** @type {string | null} */
  let location = null;
  try {
    for (const track of microphone.getTracks()) peer.addTrack(track, microphone);
    // The gateway learns our address from our checks, so one candidate is all that is worth waiting for.
    const reachable = new Promise((resolve) => {
      peer.onicecandidate = ({ candidate }) => resolve(candidate);
      setTimeout(resolve, CANDIDATE_LIMIT_MS);
    });
    await peer.setLocalDescription();
    if (!(await reachable)) return false;

    const answer = await request(`/api/calls?chat=${chatId}`, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: peer.localDescription?.sdp,
    });
    location = answer.headers.get("Location");
    await peer.setRemoteDescription({ type: "answer", sdp: await answer.text() });
    hangUp.throwIfAborted();
    return await new Promise((resolve, reject) => {
      const giveUp = setTimeout(resolve, CONNECT_LIMIT_MS, false);
      hangUp.onabort = () => resolve(true);
      const { transport, track } = peer.getReceivers()[0];
      transport?.addEventListener("statechange", () => transport.state === "closed" && resolve(true));
      peer.onconnectionstatechange = () => {
        if (peer.connectionState !== "connected") return;
        clearTimeout(giveUp);
        earpiece.addTrack(track);
        onConnected();
        peer.onconnectionstatechange = () => {
          if (peer.connectionState === "failed") reject(new Error("The line dropped. Call again to go on."));
        };
      };
    });
  } finally {
    // It may have ended at the gateway's end already.
    if (location) await request(location, { method: "DELETE", signal: AbortSignal.timeout(1000) }).catch(() => {});
    peer.close();
  }
}
