/** Keeps the model's context true to the call: no withdrawn drafts, and no words that went unheard. */

import type { CompactionEntry, ContextEvent, ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";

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

/** How the model's own messages differ from what it wrote. They are known by their timestamps. */
interface Edits {
  /** New text for the messages of cut replies. A reply's last message holds all that was heard. */
  texts: Map<number, string>;
  /** Those after which something in or before them has changed. Their signatures no longer hold. */
  unsigned: Set<number>;
}

function edits(branch: SessionEntry[]): Edits {
  const written: number[] = [];
  const turns = new Map<string, { from: number; to: number; heard: string | null }>();
  const unsigned = new Set<number>();
  let current = { from: 0, to: 0, heard: null };
  let unsignedHead = 0;
  for (const entry of branch) {
    const role = entry.type === "message" && entry.message.role;
    if (entry.type === "message" && role === "assistant") current.to = written.push(entry.message.timestamp);
    // The prompt and the tools come before every message, and so does a summary.
    if (role === "system" || entry.type === "compaction") unsignedHead = written.length;
    const start = turnStart(entry);
    if (!start) continue;
    for (const [number, heard] of Object.entries(start.heard)) {
      const turn = turns.get(number);
      if (!turn || turn.heard === heard) continue;
      turn.heard = heard;
      for (const at of written.slice(turn.from)) unsigned.add(at);
    }
    current = { from: written.length, to: written.length, heard: null };
    turns.set(String(start.turn), current);
  }
  for (const at of written.slice(0, unsignedHead)) unsigned.add(at);
  const texts = new Map<number, string>();
  for (const { from, to, heard } of turns.values()) {
    if (heard === null) continue;
    written.slice(from, to).forEach((at, i) => texts.set(at, from + i === to - 1 ? `${heard} ${CUT}`.trim() : ""));
  }
  return { texts, unsigned };
}

function edited(message: Message, { texts, unsigned }: Edits): Message {
  if (message.role !== "assistant" || !unsigned.has(message.timestamp)) return message;
  // From another model's message, pi leaves out the thinking and whatever each provider pairs with it.
  const foreign = { ...message, model: `${message.model} (edited)` };
  const text = texts.get(message.timestamp);
  if (text === undefined) return foreign;
  const spoken = text ? [{ type: "text" as const, text }] : [];
  // pi hides a message that ended badly from the model, but the caller heard this one.
  if (text && ["error", "aborted"].includes(message.stopReason)) {
    return { ...foreign, stopReason: "stop", content: spoken };
  }
  return { ...foreign, content: [...spoken, ...message.content.filter((block) => block.type === "toolCall")] };
}

/** The last compaction in the entries from `first` on, if it summarizes none of them. */
function reusableCompaction(branch: SessionEntry[], first: number): CompactionEntry | undefined {
  const made = branch.slice(first).findLast((entry) => entry.type === "compaction");
  return branch.slice(0, first + 1).some((entry) => entry.id === made?.firstKeptEntryId) ? made : undefined;
}

export function registerTurns(pi: ExtensionAPI): void {
  // Rolled back with a draft. It took a large request, and pi is about to want it again.
  let spare: CompactionEntry | undefined;

  pi.registerCommand(TURN, {
    description: "Start a turn of the call",
    handler: async (json, ctx) => {
      const start = JSON.parse(json) as TurnStart & { tools: string[] };
      const branch = ctx.sessionManager.getBranch();
      const withdrawn = branch.find((entry) => (turnStart(entry)?.turn ?? 0) > start.afterTurn);
      if (withdrawn) {
        spare = reusableCompaction(branch, branch.indexOf(withdrawn)) ?? spare;
        await ctx.waitForIdle();
        await ctx.navigateTree(withdrawn.id, { summarize: false });
      }
      // A session remembers its tools, but those of an earlier mode or of a terminal do not count.
      pi.setActiveTools(start.tools);
      pi.appendEntry(TURN, { ...start, tools: undefined });
    },
  });

  // With the plain `context` hook, pi would fold its system messages into a new head, and lose the prompt cache.
  pi.on("context_with_system", (event, ctx) => {
    const made = edits(ctx.sessionManager.getBranch());
    return { messages: event.messages.map((message) => edited(message, made)) };
  });

  // The request for a summary passes through no context hook.
  pi.on("session_before_compact", ({ preparation, branchEntries }) => {
    const compaction = spare;
    spare = undefined;
    if (branchEntries.some((entry) => entry.id === compaction?.firstKeptEntryId)) return { compaction };
    const made = edits(branchEntries);
    for (const part of ["messagesToSummarize", "turnPrefixMessages"] as const) {
      preparation[part] = preparation[part].map((message) => edited(message, made));
    }
  });

  // Between turns, pi would pay to refresh the prompt cache for half an hour, also after a hang-up.
  pi.on("cache_warming_decision", (_event, ctx) => (ctx.isIdle() ? { action: "stop" } : undefined));
}
