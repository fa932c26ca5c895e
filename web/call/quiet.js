import { every } from "../timers.js";

const CHECK_MS = 500;
// The gateway sends even in silence. Checks are counted, not timed, since a suspended page hears nothing.
const QUIET_CHECKS = 6;

/**
 * Calls `onQuiet` when nothing has arrived on a line for three seconds. A browser alone would wait thirty.
 * @param {() => number | Promise<number>} countArrivals
 * @param {AbortSignal} stop
 * @param {() => void} onQuiet
 */
export function watchForQuiet(countArrivals, stop, onQuiet) {
  let [arrived, quiet] = [-1, 0];
  every(CHECK_MS, stop, async () => {
    const count = await countArrivals();
    [arrived, quiet] = [count, count === arrived ? quiet + 1 : 0];
    if (quiet >= QUIET_CHECKS) onQuiet();
  });
}
