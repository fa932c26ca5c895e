/** Time: waiting that a signal can end, and how long ago something was. */

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["year", 31_557_600], ["month", 2_629_800], ["week", 604_800], ["day", 86_400], ["hour", 3600], ["minute", 60]];
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto", style: "narrow" });

/** @param {number} unixSeconds */
export function ago(unixSeconds) {
  const seconds = Date.now() / 1000 - unixSeconds;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? [];
  return unit && size ? relative.format(-Math.floor(seconds / size), unit) : "now";
}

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
