/** A call's audio over a WebSocket, for where WebRTC cannot connect. */

import { Refused } from "../api.js";
import { token } from "../credentials.js";
import { onAbort } from "../timers.js";
import { watchForQuiet } from "./quiet.js";

// How far ahead of the loudspeaker sound is queued: at least, and at most.
const LEAD_S = 0.06;
const MAX_LEAD_S = 0.4;
// On a stalled link, old sound would arrive long after it mattered.
const MAX_UNSENT_BYTES = 100_000;
const CONNECT_LIMIT_MS = 10_000;
/** @type {Record<number, number>} The HTTP status that each closing code stands for. */
const REFUSALS = { 1013: 503, 4409: 409 };

/**
 * A function that plays 16-bit pieces, one after another.
 * @param {AudioContext} audio
 * @param {AudioNode} output
 */
function playerInto(audio, output) {
  let dueS = 0;
  return (/** @type {ArrayBuffer} */ piece) => {
    if (dueS > audio.currentTime + MAX_LEAD_S) return;
    if (dueS < audio.currentTime) dueS = audio.currentTime + LEAD_S;
    const samples = Float32Array.from(new Int16Array(piece), (sample) => sample / 32768);
    const buffer = audio.createBuffer(1, samples.length, audio.sampleRate);
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(audio, { buffer });
    source.connect(output);
    source.start(dueS);
    dueS += buffer.duration;
  };
}

/**
 * Resolves when the call has ended.
 * @param {Handset} handset
 * @returns {Promise<LineEnd>}
 */
export async function callBySocket({ query, microphone, hangUp, onConnected }) {
  const audio = new AudioContext();
  const over = new AbortController();
  try {
    // Not under the page's version, which an upgrade in mid-call would take away.
    await audio.audioWorklet.addModule("/web/call/capture-worklet.js");
    if (hangUp.aborted) return "closed";
    const capture = new AudioWorkletNode(audio, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    const listenTo = (/** @type {MediaStreamTrack} */ track) =>
      audio.createMediaStreamSource(new MediaStream([track])).connect(capture);
    listenTo(microphone.track);
    microphone.onChange(over.signal, listenTo);
    const output = audio.createMediaStreamDestination();
    const play = playerInto(audio, output);

    // A page cannot set a WebSocket's headers, and an address may be logged, so the token goes as a protocol.
    const hex = Array.from(token(), (letter) => letter.charCodeAt(0).toString(16)).join("");
    const url = `/api/calls/socket?${query}&rate=${audio.sampleRate}`;
    const socket = new WebSocket(url, ["orderwire", `token.${hex}`]);
    socket.binaryType = "arraybuffer";
    onAbort(over.signal, () => socket.close(hangUp.aborted ? 1000 : undefined));
    capture.port.onmessage = ({ data }) => {
      if (socket.readyState === WebSocket.OPEN && socket.bufferedAmount < MAX_UNSENT_BYTES) socket.send(data);
    };
    return await new Promise((resolve, reject) => {
      const giveUp = setTimeout(resolve, CONNECT_LIMIT_MS, "unreachable");
      let arrived = 0;
      onAbort(hangUp, () => resolve("closed"));
      socket.onmessage = ({ data }) => {
        if (arrived++) return play(data);
        clearTimeout(giveUp);
        onConnected(JSON.parse(data).call, output.stream.getAudioTracks()[0]);
        watchForQuiet(() => arrived, over.signal, () => resolve("broken"));
      };
      socket.onclose = ({ code, reason }) => {
        if (code in REFUSALS) reject(new Refused(REFUSALS[code], reason));
        else resolve(!arrived ? "unreachable" : code === 1000 ? "closed" : "broken");
      };
    });
  } finally {
    over.abort();
    audio.close();
  }
}
