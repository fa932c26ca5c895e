/** Bounds on work done in pi's own thread, which must stay free to hear that the caller has interrupted. */

import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";

const SLICE_MS = 10;
const BUDGET_MS = 8000;
const MATCH_TIMEOUT_MS = 1000;

/**
 * Gives a check for a long loop to await at each step. It lets other work run, and is false once
 * time is up.
 */
export function startBudget(signal?: AbortSignal): () => Promise<boolean> {
  const start = performance.now();
  let sliceStart = start;
  return async () => {
    if (performance.now() - sliceStart > SLICE_MS) {
      await setImmediate();
      sliceStart = performance.now();
    }
    signal?.throwIfAborted();
    return sliceStart - start < BUDGET_MS;
  };
}

const context = createContext();
const callMatch = new Script("match()");

/**
 * Runs code that uses the model's pattern. Only a script's timeout can stop a regex that backtracks
 * without end.
 */
export function boundedMatch<Result>(match: () => Result): Result {
  context.match = match;
  try {
    return callMatch.runInContext(context, { timeout: MATCH_TIMEOUT_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern takes too long to match: use a simpler one, or a narrower path.");
  } finally {
    context.match = undefined;
  }
}
