/** A call's audio over WebRTC. */

import { request } from "../api.js";
import { onAbort } from "../timers.js";
import { watchForQuiet } from "./quiet.js";

// With no network the browser has no candidates. On a network, a call connects well within the second limit.
const CANDIDATE_LIMIT_MS = 700;
const CONNECT_LIMIT_MS = 4000;
// Asking a STUN or TURN server comes on top of each.
const SERVER_LIMIT_MS = 3000;
const ANSWER_LIMIT_MS = 10_000;

/** @param {RTCRtpReceiver} receiver */
async function packetsOf(receiver) {
  let count = 0;
  const report = await receiver.getStats().catch(() => null);
  report?.forEach((entry) => entry.type === "inbound-rtp" && (count += entry.packetsReceived));
  return count;
}

/**
 * Resolves when the call has ended.
 * @param {Handset} handset
 * @param {RTCIceServer[]} iceServers
 * @returns {Promise<LineEnd>}
 */
export async function callByWebRtc({ query, microphone, hangUp, onConnected }, iceServers) {
  if (!globalThis.RTCPeerConnection) return "unreachable";
  const peer = new RTCPeerConnection({ iceServers });
  const over = new AbortController();
  const extraMs = iceServers.length ? SERVER_LIMIT_MS : 0;
  let location = "";
  /** @type {LineEnd} */
  let end = "unreachable";
  try {
    const sender = peer.addTrack(microphone.track);
    microphone.onChange(over.signal, (track) => sender.replaceTrack(track));
    // The gateway learns our address from our checks, so one candidate is all that is worth waiting for.
    const reachable = new Promise((resolve) => {
      peer.onicecandidate = ({ candidate }) => resolve(candidate?.candidate);
      setTimeout(resolve, CANDIDATE_LIMIT_MS + extraMs);
    });
    await peer.setLocalDescription();
    if (!(await reachable) || hangUp.aborted) return end;

    const answer = await request(`/api/calls?${query}`, {
      method: "POST",
      headers: { "Content-Type": "application/sdp" },
      body: peer.localDescription?.sdp,
      signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
    });
    location = answer.headers.get("Location") ?? "";
    await peer.setRemoteDescription({ type: "answer", sdp: await answer.text() });
    end = await new Promise((resolve) => {
      const giveUp = setTimeout(resolve, CONNECT_LIMIT_MS + extraMs, "unreachable");
      // With no pair to check, ICE never starts. Firefox pairs nothing with a loopback address.
      setTimeout(() => peer.iceConnectionState === "new" && resolve("unreachable"), CANDIDATE_LIMIT_MS + extraMs);
      onAbort(hangUp, () => resolve("closed"));
      const [receiver] = peer.getReceivers();
      const { transport } = receiver;
      transport?.addEventListener("statechange", () => transport.state === "closed" && resolve("closed"));
      peer.onconnectionstatechange = () => {
        if (peer.connectionState !== "connected") return;
        peer.onconnectionstatechange = null;
        clearTimeout(giveUp);
        onConnected(location.slice(location.lastIndexOf("/") + 1), receiver.track);
        watchForQuiet(() => packetsOf(receiver), over.signal, () => resolve("lost"));
      };
    });
    return end;
  } finally {
    over.abort();
    // A lost call is left for the redial to take over, which tells the gateway that its reply did not arrive.
    if (location && (hangUp.aborted || end === "unreachable")) {
      await request(location, { method: "DELETE", keepalive: true, signal: AbortSignal.timeout(2000) }).catch(() => {});
    }
    peer.close();
  }
}
