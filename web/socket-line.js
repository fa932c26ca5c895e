/** A call's audio over a WebSocket, for where WebRTC cannot connect. */

import { token } from "./api.js";

// How far ahead of the loudspeaker sound is queued: at least, and at most.
const LEAD_S = 0.06;
const MAX_LEAD_S = 0.4;

/**
 * Resolves when the call has ended.
 * @param {import("./call.js").Handset} handset
 */
export async function callBySocket({ chatId, microphone, earpiece, hangUp, onConnected }) {
  const audio = new AudioContext();
  /** @type {WebSocket | undefined} */
  let opened;
  try {
    await audio.audioWorklet.addModule("/web/capture.js");
    hangUp.throwIfAborted();
    const capture = new AudioWorkletNode(audio, "capture", { numberOfOutputs: 0 });
    audio.createMediaStreamSource(microphone).connect(capture);
    const output = audio.createMediaStreamDestination();
    for (const track of output.stream.getTracks()) earpiece.addTrack(track);

    // A page cannot set a WebSocket's headers, and an address may be logged, so the token goes as a protocol.
    const hex = Array.from(token(), (letter) => letter.charCodeAt(0).toString(16)).join("");
    const url = `/api/calls/socket?chat=${chatId}&rate=${audio.sampleRate}`;
    const socket = (opened = new WebSocket(url, ["orderwire", `token.${hex}`]));
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      capture.port.onmessage = ({ data }) => socket.readyState === WebSocket.OPEN && socket.send(data);
      onConnected();
    };
    let dueS = 0;
    socket.onmessage = ({ data }) => {
      if (dueS > audio.currentTime + MAX_LEAD_S) return;
      if (dueS < audio.currentTime) dueS = audio.currentTime + LEAD_S;
      const samples = Float32Array.from(new Int16Array(data), (sample) => sample / 32768);
      const buffer = audio.createBuffer(1, samples.length, audio.sampleRate);
      buffer.copyToChannel(samples, 0);
      const source = new AudioBufferSourceNode(audio, { buffer });
      source.connect(output);
      source.start(dueS);
      dueS += buffer.duration;
    };
    await new Promise((resolve, reject) => {
      hangUp.onabort = resolve;
      socket.onclose = ({ code, reason }) =>
        code === 1000 ? resolve(null) : reject(new Error(reason || "The line dropped. Call again to go on."));
    });
  } finally {
    opened?.close();
    await audio.close();
  }
}
