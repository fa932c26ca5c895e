/** A call's microphone. When a headset or a car takes it away, it is taken again. */

import { showLevel } from "../sound/level.js";
import { openMicrophone } from "../sound/microphone.js";
import { onAbort, pause } from "../timers.js";

// A change of audio route mutes a track for a moment.
const MUTED_LIMIT_MS = 1500;
const RETRY_MS = 2000;

export class Mouthpiece extends EventTarget {
  #muted = false;
  #hangUp;
  #onDeaf;

  /**
   * @param {MediaStreamTrack} track
   * @param {AbortSignal} hangUp Releases the microphone.
   * @param {(deaf: boolean) => void} onDeaf
   */
  constructor(track, hangUp, onDeaf) {
    super();
    this.track = track;
    this.#hangUp = hangUp;
    this.#onDeaf = onDeaf;
    this.#use(track);
  }

  /** @param {boolean} muted */
  mute(muted) {
    this.#muted = muted;
    this.track.enabled = !muted;
  }

  /**
   * Tells of each later track, until `stop`.
   * @param {AbortSignal} stop
   * @param {(track: MediaStreamTrack) => unknown} take
   */
  onChange(stop, take) {
    this.addEventListener("change", () => take(this.track), { signal: stop });
  }

  /** @param {MediaStreamTrack} track */
  #use(track) {
    const dead = new AbortController();
    const over = AbortSignal.any([this.#hangUp, dead.signal]);
    onAbort(over, () => track.stop());
    if (over.aborted) return;
    this.track = track;
    this.mute(this.#muted);
    showLevel(track, over);
    this.dispatchEvent(new Event("change"));

    const replace = () => !over.aborted && (dead.abort(), this.#replace());
    track.onended = replace;
    track.onmute = () => pause(MUTED_LIMIT_MS).then(() => void (track.muted && replace()));
  }

  async #replace() {
    while (!this.#hangUp.aborted) {
      const track = await openMicrophone().catch(() => null);
      const works = Boolean(track && !track.muted);
      if (!this.#hangUp.aborted) this.#onDeaf(!works);
      if (track && works) return this.#use(track);
      track?.stop();
      await pause(RETRY_MS, this.#hangUp);
    }
  }
}
