/** How loud the microphone is, for every meter on the page. */

import { every, onAbort } from "../timers.js";

// A quiet room, and a raised voice.
const FLOOR_DB = -60;
const CEILING_DB = -15;

/** @param {number} level From 0 to 1. */
function show(level) {
  const text = level.toFixed(1);
  for (const meter of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-level]"))) {
    meter.dataset.level = text;
    meter.style.setProperty("--level", text);
  }
}

/**
 * @param {MediaStreamTrack} track
 * @param {AbortSignal} stop
 */
export function showLevel(track, stop) {
  const audio = new AudioContext();
  const analyser = new AnalyserNode(audio, { fftSize: 4096 });
  const samples = new Float32Array(analyser.fftSize);
  audio.createMediaStreamSource(new MediaStream([track])).connect(analyser);
  every(100, stop, () => {
    analyser.getFloatTimeDomainData(samples);
    const db = 10 * Math.log10(samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length);
    show(Math.max(0, Math.min(1, (db - FLOOR_DB) / (CEILING_DB - FLOOR_DB))));
  });
  onAbort(stop, () => (audio.close(), show(0)));
}
