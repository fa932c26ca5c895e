/** Waiting that a signal can end. */

/**
 * Ends early on `signal`, and when the network comes back.
 * @param {number} ms
 * @param {AbortSignal} [signal]
 */
export function pause(ms, signal) {
  const over = AbortSignal.any([AbortSignal.timeout(ms), ...(signal ? [signal] : [])]);
  return new Promise((resolve) => {
    // The listener on `over` also keeps it from being collected.
    onAbort(over, () => resolve(null));
    addEventListener("online", resolve, { signal: over });
  });
}

/** @param {number} failures */
export const backoffMs = (failures) => Math.min(250 * 2 ** failures, 5000);

/**
 * @param {AbortSignal} signal
 * @param {() => void} run
 */
export function onAbort(signal, run) {
  if (signal.aborted) run();
  else signal.addEventListener("abort", run, { once: true });
}

/**
 * Runs now, and then at intervals until `stop`.
 * @param {number} ms
 * @param {AbortSignal} stop
 * @param {() => unknown} run
 */
export function every(ms, stop, run) {
  const timer = setInterval(run, ms);
  onAbort(stop, () => clearInterval(timer));
  run();
}
