/** The one thing to know about the call right now, as a word and a sign. */

import { app } from "../state.js";

const LOOKS = {
  idle: { word: "Call", sign: "phone" },
  dialling: { word: "Calling", sign: "phone" },
  redialling: { word: "Reconnecting", sign: "redo" },
  deaf: { word: "No microphone", sign: "alert" },
  muted: { word: "Muted", sign: "mic-off" },
  approval: { word: "Needs approval", sign: "pencil" },
  listening: { word: "Listening", sign: "mic" },
  thinking: { word: "Thinking", sign: "dots" },
  speaking: { word: "Speaking", sign: "speaker" },
};

/** @returns {keyof typeof LOOKS} */
function current() {
  const { call, chat } = app;
  if (!call) return "idle";
  if (call.state === "dialling" || call.state === "redialling") return call.state;
  if (call.deaf) return "deaf";
  if (call.muted) return "muted";
  const asked = chat?.id === call.chatId && chat.activity === "approval";
  return asked && call.state !== "speaking" ? "approval" : call.state;
}

export function condition() {
  const name = current();
  return { name, ...LOOKS[name] };
}
