/** This page's one call: placing it, redialling when it drops, and its buttons. */

import { get, Refused, send, Unreachable } from "../api.js";
import { loadChats } from "../chats/active.js";
import { byId } from "../dom.js";
import { announce, clearNotice, report, tell } from "../notice.js";
import { openMicrophone } from "../sound/microphone.js";
import { prepareSignals, restSignals, sayAloud, signal, start } from "../sound/signals.js";
import { app, update, whenChanged } from "../state.js";
import { backoffMs, onAbort, pause } from "../timers.js";
import { Mouthpiece } from "./mouthpiece.js";
import { Progress } from "./progress.js";
import { callBySocket } from "./socket-line.js";
import { callByWebRtc } from "./webrtc-line.js";

const REDIAL_LIMIT_MS = 15 * 60_000;
const PROBE_LIMIT_MS = 4000;
// A line that drops sooner than this has not ended the backoff.
const STEADY_MS = 10_000;
/** @type {Record<string, string>} The endings that are meant. After any other, the page redials. */
const ENDINGS = {
  hung_up: "",
  taken_over: "Another call has taken over this chat. Press Call to take it back.",
  idle: "The call ended because nobody spoke. Any work goes on.",
};

const earpiece = byId("earpiece", HTMLAudioElement);
let ending = new AbortController();
/** @type {Mouthpiece | undefined} */
let mouthpiece;

/** @param {Partial<Call>} changes */
function show(changes) {
  if (app.call) update({ call: { ...app.call, ...changes } });
}

/** @param {MediaStream} stream */
function listenTo(stream) {
  earpiece.srcObject = stream;
  start(earpiece);
}

/** @param {boolean} deaf */
function onDeaf(deaf) {
  if (deaf === app.call?.deaf) return;
  show({ deaf });
  signal(deaf ? "dropped" : "back");
  if (!deaf) return clearNotice();
  const sentence = "The microphone has stopped, so I cannot hear you. Check the headset. I will keep trying.";
  sayAloud(sentence);
  tell(sentence);
}

/** @param {Handset} handset */
async function dial(handset) {
  const { ice_servers } = await get("/api/ice", AbortSignal.timeout(PROBE_LIMIT_MS));
  let end = await callByWebRtc(handset, ice_servers);
  if (end === "unreachable" && !handset.hangUp.aborted) end = await callBySocket(handset);
  if (end !== "unreachable") return end;
  throw new Error("The call's audio could not get through. Run “orderwire doctor” on the computer.");
}

/**
 * Resolves when the call is over for good.
 * @param {Mouthpiece} microphone
 * @param {AbortSignal} hangUp
 */
async function stayOnTheLine(microphone, hangUp) {
  const progress = new Progress(hangUp, ({ state, chat }) => {
    if (state === "moved" && chat) moveTo(chat);
    else if (state !== "moved" && state !== "ended") show({ state });
  });
  const caller = crypto.randomUUID();
  let [connectedAt, droppedAt, failures] = [0, 0, 0];

  /** @param {string} [chatId] */
  async function moveTo(chatId) {
    if (chatId) (show({ chatId }), progress.follow(chatId));
    await loadChats(chatId).catch(report);
    // On a first run there was no chat, and the gateway chose one.
    if (!chatId && app.chat) moveTo(app.chat.id);
  }

  /** @type {Handset["onConnected"]} */
  function onConnected(callId, track) {
    if (hangUp.aborted) return;
    if (connectedAt) signal("back");
    connectedAt = Date.now();
    listenTo(new MediaStream([track]));
    show({ state: "listening" });
    progress.connected(callId);
    if (!app.call?.chatId) moveTo();
  }

  if (app.call?.chatId) progress.follow(app.call.chatId);
  for (; !hangUp.aborted; await pause(backoffMs(failures++), hangUp)) {
    try {
      const query = `chat=${app.call?.chatId ?? ""}&caller=${caller}&redial=${connectedAt > 0}`;
      const end = await dial({ query, microphone, hangUp, onConnected });
      const reason = hangUp.aborted ? "hung_up" : await progress.reason(end === "closed");
      const meant = reason && reason in ENDINGS && (reason !== "hung_up" || end !== "broken");
      if (hangUp.aborted || meant) return ENDINGS[reason ?? ""];
      droppedAt = Date.now();
      if (droppedAt - connectedAt > STEADY_MS) failures = 0;
      signal("dropped");
      show({ state: "redialling" });
      update({ speaking: null });
    } catch (error) {
      if (error instanceof Refused && error.status === 409) return ENDINGS.taken_over;
      if (!connectedAt || (error instanceof Refused && error.status < 500)) throw error;
      if (Date.now() - droppedAt > REDIAL_LIMIT_MS) return "The line did not come back. Call again to hear the reply.";
      if (failures > 3 && !hangUp.aborted) signal("trying");
    }
  }
}

/** Call it within a tap, or autoplay rules would silence it. */
export async function placeCall() {
  if (app.call || app.recording) return;
  const mine = (ending = new AbortController());
  clearNotice();
  update({ call: { chatId: app.chat?.id ?? "", state: "dialling", muted: false, deaf: false } });
  prepareSignals();
  listenTo(new MediaStream());
  onAbort(mine.signal, () => {
    earpiece.srcObject = null;
    mouthpiece = undefined;
    update({ call: null, speaking: null });
    signal("ended");
    restSignals();
    announce("The call has ended.");
  });
  try {
    const microphone = new Mouthpiece(await openMicrophone(placeCall), mine.signal, onDeaf);
    if (mine.signal.aborted) return;
    (mouthpiece = microphone).mute(app.call ? /** @type {Call} */ (app.call).muted : false);
    const why = await stayOnTheLine(microphone, mine.signal);
    if (why) tell(why);
  } catch (error) {
    if (!mine.signal.aborted) report(error);
    if (!mine.signal.aborted && app.screen === "drive") {
      sayAloud(error instanceof Unreachable ? "Orderwire does not answer." : "The call did not go through.");
    }
  } finally {
    mine.abort();
  }
}

export function hangUp() {
  ending.abort();
}

export function toggleMute() {
  if (!app.call) return;
  const muted = !app.call.muted;
  mouthpiece?.mute(muted);
  show({ muted });
  signal(muted ? "muted" : "unmuted");
}

/** Stops the voice, and not the work. */
export function interrupt() {
  if (app.call?.state === "speaking") send(`/api/chats/${app.call.chatId}/keys`, { key: "*" }).catch(report);
}

/** For a single button. */
export function interruptOrMute() {
  if (app.call?.state === "speaking" && !app.call.muted) interrupt();
  else toggleMute();
}

addEventListener("pagehide", hangUp);
whenChanged(() => app.link === "signed-out", (out) => out && hangUp());
