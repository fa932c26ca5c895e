// Runs before the page, and notes what it does with the browser. The real calls still go through.
window.probe = { microphones: [], peers: [], notes: [], spoken: [], buttons: {}, played: [], heard: [] };

function after(owner, name, note) {
  const real = owner?.[name];
  if (!real) return;
  owner[name] = function (...given) {
    const result = real.apply(this, given);
    Promise.resolve(result).then((value) => note(value, this, ...given), () => {});
    return result;
  };
}

after(navigator.mediaDevices, "getUserMedia", (stream) => probe.microphones.push(stream.getAudioTracks()[0]));
after(window.RTCPeerConnection?.prototype, "addTrack", (_, peer) => probe.peers.push(peer));
after(OscillatorNode.prototype, "start", (_, note) => note.context.state === "running" && probe.notes.push(note.frequency.value));
after(window.speechSynthesis, "speak", (_, __, { text }) => probe.spoken.push(text));
after(navigator.mediaSession, "setActionHandler", (_, __, action, run) => (probe.buttons[action] = run));
after(HTMLMediaElement.prototype, "play", (_, player) => {
  if (player.src.includes("/audio/")) probe.played.push(player.src);
  if (player.srcObject?.active && probe.listening) listen(player.srcObject);
});

probe.microphoneIsFree = () => probe.microphones.every((track) => track.readyState === "ended");

// Notes whether it holds after any change to the page, however briefly.
probe.latch = (holds) => {
  const latch = { held: false };
  const changes = { subtree: true, childList: true, characterData: true, attributes: true };
  new MutationObserver(() => (latch.held ||= Boolean(holds()))).observe(document, changes);
  return latch;
};
probe.text = (selector) => Array.from(document.querySelectorAll(selector), (each) => each.textContent).join("");

// Records what the earpiece plays, as 16-bit samples at 16 kHz.
let ear, recorder;
function listen(stream) {
  if (!ear) {
    ear = new AudioContext({ sampleRate: 16000 });
    recorder = ear.createScriptProcessor(8192, 1, 1);
    recorder.onaudioprocess = ({ inputBuffer }) => probe.heard.push(...inputBuffer.getChannelData(0).map((sample) => Math.round(sample * 32767)));
    recorder.connect(ear.destination);
  }
  ear.createMediaStreamSource(stream).connect(recorder);
}

// How the open call's audio travels.
probe.route = async () => {
  const peer = probe.peers.at(-1);
  if (peer?.connectionState !== "connected") return "websocket";
  const stats = await peer.getStats();
  const pair = [...stats.values()].find((entry) => entry.type === "candidate-pair" && entry.nominated);
  const { candidateType, relayProtocol } = stats.get(pair.localCandidateId);
  return `${candidateType === "relay" || relayProtocol ? "relayed" : "direct"} to ${stats.get(pair.remoteCandidateId).address}`;
};
