/** Requests to the gateway, signed with the stored token. Their errors are fit to show. */

import { token } from "./credentials.js";
import { app, update } from "./state.js";
import { backoffMs, pause } from "./timers.js";

// On a dead mobile link a request neither fails nor ends.
const REQUEST_LIMIT_MS = 20_000;
// The gateway writes to an idle stream every second.
const STREAM_QUIET_LIMIT_MS = 8000;

export class Unreachable extends Error {
  message = "Orderwire does not answer. Check that it is running, and that this device can reach it.";
}

export class Refused extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {typeof app.link} link */
function linkIs(link) {
  if (app.link !== link && app.link !== "signed-out") update({ link });
}

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [options]
 * @param {string} [bearer] The token to send.
 */
export async function request(path, options = {}, bearer = token()) {
  const signal = options.signal ?? AbortSignal.timeout(REQUEST_LIMIT_MS);
  const headers = { ...options.headers, Authorization: `Bearer ${bearer}` };
  // By way of its cache, Firefox would make a second stream of one address wait for the first to end.
  const response = await fetch(path, { ...options, headers, signal, cache: "no-store" }).catch((error) => {
    if (signal.aborted && signal.reason.name !== "TimeoutError") throw error;
  });
  const { detail } = response?.ok === false ? await response.json().catch(() => ({})) : { detail: "" };
  // A proxy answers for a stopped gateway with an error page of its own.
  if (!response || (response.status > 500 && !detail)) {
    linkIs("down");
    throw new Unreachable();
  }
  // The stored token may be a new one by now.
  linkIs(response.status === 401 && bearer === token() ? "signed-out" : "up");
  if (!response.ok) throw new Refused(response.status, detail ?? `The request failed with status ${response.status}.`);
  return response;
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  const limit = AbortSignal.timeout(REQUEST_LIMIT_MS);
  return (await request(path, { signal: signal ? AbortSignal.any([signal, limit]) : limit })).json();
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export async function send(path, body = {}, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method, headers, body: JSON.stringify(body) })).json();
}

/**
 * Hands over a chat's events until `stop`, with an "open" each time that the stream is made anew.
 * EventSource cannot send a token.
 * @param {string} chatId
 * @param {AbortSignal} stop
 * @param {(event: ChatEvent) => unknown} take Events wait while its promise is pending.
 */
export async function follow(chatId, stop, take) {
  for (let failures = 0; !stop.aborted; await pause(backoffMs(failures++), stop)) {
    const broken = new AbortController();
    const giveUpLater = () => setTimeout(() => broken.abort(), STREAM_QUIET_LIMIT_MS);
    let timer = giveUpLater();
    try {
      const signal = AbortSignal.any([stop, broken.signal]);
      const { body } = await request(`/api/chats/${chatId}/events`, { signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      await take({ type: "open" });
      failures = 0;
      let rest = "";
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        clearTimeout(timer);
        timer = giveUpLater();
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop() ?? "";
        for (const line of lines) if (line.startsWith("data: ") && !stop.aborted) await take(JSON.parse(line.slice(6)));
      }
    } catch (error) {
      if (error instanceof Refused && error.status === 404) return void take({ type: "deleted" });
    } finally {
      clearTimeout(timer);
      broken.abort();
    }
  }
}
