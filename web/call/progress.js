/** What the gateway says of our call: its state, the chat that it has moved to, and why it ended. */

import { follow } from "../api.js";
import { pause } from "../timers.js";

// The word of a call's end comes by another connection than its audio.
const REASON_LIMIT_MS = 1000;

export class Progress {
  #callId = "";
  /** @type {Map<string, CallEvent>} The last word of each call, which can come before we know our id. */
  #latest = new Map();
  #following = new AbortController();
  #hangUp;
  #onEvent;

  /**
   * @param {AbortSignal} hangUp
   * @param {(event: CallEvent) => void} onEvent Hears of our own call only.
   */
  constructor(hangUp, onEvent) {
    this.#hangUp = hangUp;
    this.#onEvent = onEvent;
  }

  /** @param {string} chatId */
  follow(chatId) {
    this.#following.abort();
    this.#following = new AbortController();
    follow(chatId, AbortSignal.any([this.#hangUp, this.#following.signal]), (event) => {
      if (event.type !== "call") return;
      this.#latest.set(event.call, event);
      if (event.call === this.#callId) this.#onEvent(event);
    });
  }

  /** @param {string} callId */
  connected(callId) {
    this.#callId = callId;
    const early = this.#latest.get(callId);
    if (early) this.#onEvent(early);
  }

  /**
   * Why the call that has just ended did so, if the gateway has said.
   * @param {boolean} closed It was hung up, so a reason is on its way.
   */
  async reason(closed) {
    const callId = this.#callId;
    this.#callId = "";
    const told = () => this.#latest.get(callId)?.reason;
    for (let waitedMs = 0; closed && !told() && waitedMs < REASON_LIMIT_MS; waitedMs += 50) await pause(50);
    return told();
  }
}
