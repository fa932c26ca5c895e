/** One recorded message, from opening the microphone to letting go of it. */

import { showLevel } from "../sound/level.js";
import { openMicrophone } from "../sound/microphone.js";
import { onAbort } from "../timers.js";

// People let go during their last syllable.
const TAIL_MS = 200;

/**
 * Null when it was released before the microphone had opened.
 * @param {AbortSignal} release
 * @param {() => void} onStarted
 * @returns {Promise<NonNullable<Message["audio"]> | null>} Also when the microphone dies before `release`.
 */
export async function record(release, onStarted) {
  const track = await openMicrophone();
  const over = new AbortController();
  try {
    if (release.aborted) return null;
    const recorder = new MediaRecorder(new MediaStream([track]), { audioBitsPerSecond: 48_000 });
    /** @type {Blob[]} */
    const pieces = [];
    recorder.ondataavailable = ({ data }) => pieces.push(data);
    const stopped = new Promise((resolve) => (recorder.onstop = resolve));
    const stop = () => recorder.state === "recording" && recorder.stop();
    track.onended = stop;
    onAbort(release, () => setTimeout(stop, TAIL_MS));
    recorder.start();
    const beganMs = performance.now();
    showLevel(track, over.signal);
    onStarted();
    await stopped;
    const seconds = Math.max(0, performance.now() - beganMs - TAIL_MS) / 1000;
    return { bytes: await new Blob(pieces).arrayBuffer(), type: pieces[0]?.type ?? "", seconds };
  } finally {
    over.abort();
    track.stop();
  }
}
