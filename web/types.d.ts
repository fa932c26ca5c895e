/** What the gateway sends, as far as the page reads it, and the page's own records. */

interface ChatSettings {
  model: string | null;
  tts_provider: string;
  voice: string | null;
  speaking_rate: number;
  audio_response: boolean;
  auto_commit: boolean;
  auto_push: boolean;
  [name: string]: string | number | boolean | null;
}

interface Chat {
  id: string;
  name: string;
  title: string;
  agent: string;
  project_dir: string;
  last_active: number;
  resumed: boolean;
  origin_id: string | null;
  activity: "idle" | "working" | "approval";
  waiting: number;
  on_call: boolean;
  why_not_commit: string | null;
  why_not_push: string | null;
  /** The last turn that the agent has forgotten. */
  context_from: string;
  settings: ChatSettings;
  terminal_command?: string;
  behind?: boolean;
}

interface Session {
  id: string;
  agent: string;
  project: string;
  project_dir: string;
  title: string;
  modified_at: number;
  running: boolean;
}

interface ToolUse {
  name: string;
  subject: string;
}

interface Approval {
  id: string;
  kind: "edit" | "write" | "command";
  subject: string;
  sentence: string | null;
  diff: string;
  /** It is the kind of edit that can be allowed for a whole task. */
  ordinary: boolean;
  decision: "approved" | "refused" | "lapsed" | null;
  by: string | null;
  /** Why the change was not made, although it was approved. */
  failure: string;
}

interface Device {
  id: string;
  name: string;
  last_seen: number;
}

interface Turn {
  id: string;
  turn_id: string | null;
  transcript: string;
  reply: string;
  state: "transcribing" | "waiting" | "running" | "done" | "failed" | "cancelled" | "unfinished";
  heard: string | null;
  detail: string;
  audio_degraded: boolean;
  tools: ToolUse[];
  approvals: Approval[];
}

/** The part of a turn's reply that is being spoken, in code points. */
interface Speaking {
  id: string;
  start: number;
  end: number;
}

interface CallEvent {
  type: "call";
  call: string;
  state: "listening" | "thinking" | "speaking" | "moved" | "ended";
  reason?: string;
  chat?: string;
}

type ChatEvent =
  | { type: "turn"; id: string; turn: Turn }
  | { type: "text"; id: string; delta: string }
  | ({ type: "tool"; id: string } & ToolUse)
  | { type: "removed"; id: string }
  | ({ type: "speaking" } & Speaking)
  | CallEvent
  | { type: "open" | "chat" | "deleted" };

/** This page's own call. */
interface Call {
  chatId: string;
  state: "dialling" | "redialling" | "listening" | "thinking" | "speaking";
  muted: boolean;
  /** The microphone has died, and there is no other yet. */
  deaf: boolean;
}

/** A message that the gateway has not yet taken. */
interface Message {
  id: string;
  chatId: string;
  madeAt: number;
  /** The sign-in under which the user asked for it to be sent. */
  signInId?: string;
  text?: string;
  audio?: { bytes: ArrayBuffer; type: string; seconds: number };
  /** Why it waits for the user's word instead of being sent. */
  held?: string;
}

interface Choice {
  label: string;
  run: () => unknown;
}

type ScreenName = "chats" | "talk" | "settings" | "drive";

/** Text from `start` up to `end`, in UTF-16 units. */
interface Span {
  start: number;
  end: number;
}

/** What a line needs in order to carry a call. */
interface Handset {
  /** Whom it calls, and who calls, as an address's query. */
  query: string;
  microphone: import("./call/mouthpiece.js").Mouthpiece;
  hangUp: AbortSignal;
  onConnected: (callId: string, earpiece: MediaStreamTrack) => void;
}

/** "closed" is a hang-up from either side. "lost" is a line that went quiet, perhaps because the word of a
 * hang-up was lost. "broken" is a WebSocket that failed, which to the gateway looks like a hang-up. */
type LineEnd = "unreachable" | "closed" | "lost" | "broken";
