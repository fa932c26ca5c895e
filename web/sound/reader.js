/** Reads replies aloud outside a call. A call has a voice of its own, so then this is silent. */

import { send } from "../api.js";
import { byId } from "../dom.js";
import { report } from "../notice.js";
import { app, update, whenChanged } from "../state.js";
import { onAbort } from "../timers.js";
import { SILENCE, start } from "./signals.js";

const player = byId("player", HTMLAudioElement);
let reading = new AbortController();
let queue = Promise.resolve();
let allowed = false;

export const mustBeSilent = () => Boolean(app.call) || app.chatOnCall || app.recording;

/** Call it within a tap. Safari lets an element play later only if it has once played in one. */
export function allowReading() {
  if (allowed || app.reading !== null) return;
  allowed = true;
  player.src = SILENCE;
  player.play().catch(() => {});
  player.pause();
}

export function hush() {
  reading.abort();
  reading = new AbortController();
  player.pause();
  if (app.reading !== null) update({ reading: null, speaking: null });
}

/**
 * @param {string} url
 * @param {AbortSignal} stop
 */
function play(url, stop) {
  stop.throwIfAborted();
  player.src = url;
  return new Promise((resolve, reject) => {
    player.onended = resolve;
    player.onerror = () => reject(new Error("The spoken reply could not be played. Its text is in the chat."));
    onAbort(stop, () => reject(stop.reason));
    start(player);
  });
}

/**
 * Reads a turn's reply, after any that are before it.
 * @param {string} chatId
 * @param {string} id
 */
export function read(chatId, id) {
  const stop = reading.signal;
  /** @type {() => Promise<{audio_urls: string[], spans: [number, number][]}>} */
  const fetchAudio = () => send(`/api/chats/${chatId}/turns/${id}/audio`);
  queue = queue.then(async () => {
    if (stop.aborted || mustBeSilent()) return;
    update({ reading: id });
    try {
      let { audio_urls, spans } = await fetchAudio();
      for (let index = 0; index < audio_urls.length; index++) {
        stop.throwIfAborted();
        update({ speaking: { id, start: spans[index][0], end: spans[index][1] } });
        await play(audio_urls[index], stop).catch(async () => {
          // The gateway keeps audio only for a while, and none across a restart. It makes the same sentences anew.
          stop.throwIfAborted();
          ({ audio_urls, spans } = await fetchAudio());
          await play(audio_urls[index], stop);
        });
      }
    } catch (error) {
      report(error);
    }
    if (!stop.aborted) update({ reading: null, speaking: null });
  });
}

/** @param {string} url */
export async function playSample(url) {
  // A call may have begun while the sample was being made.
  if (mustBeSilent()) return;
  hush();
  await play(url, reading.signal);
}

whenChanged(mustBeSilent, (must) => must && hush());
whenChanged(() => app.chat?.id, hush);
