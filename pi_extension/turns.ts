/** Keeps the model's context true to the call: no withdrawn drafts, and no words that went unheard. */

import type { ContextEvent, ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";

type Message = ContextEvent["messages"][number];

/** Sent by the gateway before each turn, and stored in the session to mark where that turn starts. */
interface TurnStart {
  turn: number;
  /** The last turn that counts. Any later ones were withdrawn. */
  afterTurn: number;
  /** For recent turns, the part of the reply that the caller has heard by now. Null is all of it. */
  heard: Record<string, string | null>;
}

const TURN = "orderwire-turn";
const CUT = "[The caller heard no more of this reply.]";

function turnStart(entry: SessionEntry): TurnStart | undefined {
  return entry.type === "custom" && entry.customType === TURN ? (entry.data as TurnStart) : undefined;
}

/** New text for the messages of cut replies, by timestamp. A reply's last message holds all that was heard. */
function rewrites(branch: SessionEntry[]): Map<number, string> {
  const heard: TurnStart["heard"] = {};
  const texts = new Map<number, string>();
  let timestamps: number[] = [];
  for (const entry of branch.toReversed()) {
    if (entry.type === "message" && entry.message.role === "assistant") timestamps.push(entry.message.timestamp);
    const start = turnStart(entry);
    if (!start) continue;
    const text = heard[start.turn];
    if (typeof text === "string") timestamps.forEach((at, i) => texts.set(at, i === 0 ? `${text} ${CUT}`.trim() : ""));
    for (const [turn, part] of Object.entries(start.heard)) if (!(turn in heard)) heard[turn] = part;
    timestamps = [];
  }
  return texts;
}

function rewritten(message: Message, texts: Map<number, string>): Message {
  const text = texts.get(message.timestamp);
  if (message.role !== "assistant" || text === undefined) return message;
  const spoken = text ? [{ type: "text" as const, text }] : [];
  // pi hides a message that ended badly from the model, but the caller heard this one.
  if (text && ["error", "aborted"].includes(message.stopReason)) {
    return { ...message, stopReason: "stop", content: spoken };
  }
  const blocks = (type: string) => message.content.filter((block) => block.type === type);
  return { ...message, content: [...blocks("thinking"), ...spoken, ...blocks("toolCall")] };
}

export function registerTurns(pi: ExtensionAPI): void {
  pi.registerCommand(TURN, {
    description: "Start a turn of the call",
    handler: async (json, ctx) => {
      const start = JSON.parse(json) as TurnStart & { tools: string[] };
      const branch = ctx.sessionManager.getBranch();
      const withdrawn = branch.find((entry) => (turnStart(entry)?.turn ?? 0) > start.afterTurn);
      if (withdrawn) {
        await ctx.waitForIdle();
        await ctx.navigateTree(withdrawn.id, { summarize: false });
      }
      // A session remembers its tools, but those of an earlier mode or of a terminal do not count.
      pi.setActiveTools(start.tools);
      pi.appendEntry(TURN, { ...start, tools: undefined });
    },
  });

  pi.on("context", (event, ctx) => {
    const texts = rewrites(ctx.sessionManager.getBranch());
    return { messages: event.messages.map((message) => rewritten(message, texts)) };
  });
}
