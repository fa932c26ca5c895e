/** The page's own sounds, for when the gateway cannot be heard or the screen cannot be looked at. */

import { tell } from "../notice.js";

const NOTE_S = 0.14;
// In hertz. What falls is lost, and what rises is back.
const TUNES = {
  dropped: [784, 587, 392],
  trying: [392],
  back: [392, 587, 784],
  muted: [523, 392],
  unmuted: [392, 523],
  ended: [440, 0, 440],
};

/** @type {AudioContext | undefined} */
let audio;
/** @type {number | undefined} */
let resting;

/** Call it within a tap: a browser lets only such a context play. */
export function prepareSignals() {
  audio ??= new AudioContext();
  clearTimeout(resting);
  audio.resume().catch(() => {});
}

/** Gives the loudspeaker back, once the last tune has had time to play. */
export function restSignals() {
  resting = setTimeout(() => audio?.suspend(), 1000);
}

/** @param {keyof typeof TUNES} tune */
export function signal(tune) {
  if (!audio) return;
  prepareSignals();
  for (const [index, frequency] of TUNES[tune].entries()) {
    const at = audio.currentTime + index * NOTE_S;
    const note = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setValueAtTime(0, at);
    volume.gain.linearRampToValueAtTime(tune === "trying" ? 0.08 : 0.3, at + 0.015);
    volume.gain.linearRampToValueAtTime(0, at + NOTE_S);
    note.connect(volume).connect(audio.destination);
    note.start(at);
    note.stop(at + NOTE_S);
  }
}

/**
 * In the device's own voice.
 * @param {string} sentence
 */
export function sayAloud(sentence) {
  globalThis.speechSynthesis?.speak(Object.assign(new SpeechSynthesisUtterance(sentence), { lang: "en" }));
}

/**
 * Plays it, or asks for the tap that the browser wants first.
 * @param {HTMLAudioElement} player
 */
export function start(player) {
  player.play().catch(({ name }) => {
    if (name !== "NotAllowedError") return;
    tell("The browser blocked the sound until you tap.", [{ label: "Turn on sound", run: () => start(player) }]);
  });
}

/** The address of a silent WAV file. Chrome gives headset buttons only to media of over five seconds. */
export const SILENCE = (() => {
  const [rate, bytes] = [8000, 6 * 8000 * 2];
  const format = [new Uint32Array([16]), new Uint16Array([1, 1]), new Uint32Array([rate, rate * 2]), new Uint16Array([2, 16])];
  const data = [new Uint32Array([bytes]), new Uint8Array(bytes)];
  const parts = ["RIFF", new Uint32Array([36 + bytes]), "WAVEfmt ", ...format, "data", ...data];
  return URL.createObjectURL(new Blob(parts, { type: "audio/wav" }));
})();
