/** One turn: the user's words, what the agent did, and its reply. */

import { send } from "../api.js";
import { element, icon, reconcile } from "../dom.js";
import { button } from "../notice.js";
import { allowReading, hush, mustBeSilent, read } from "../sound/reader.js";
import { app } from "../state.js";
import { approvalCard } from "./approval.js";
import { copyButton } from "./code.js";
import { replyParts } from "./markdown.js";

/** @type {Record<string, string>} */
const BEFORE_ANY_REPLY = {
  transcribing: "Transcribing…",
  waiting: "Queued",
  unfinished: "Unfinished, so not sent to the agent",
};
/** @type {[RegExp, string][]} */
const VERBS = [
  [/^read|show_file/i, "Read"],
  [/grep|glob|find/i, "Search"],
  [/^(list|ls|tree)/i, "List"],
  [/^write/i, "Write"],
  [/edit/i, "Edit"],
  [/bash|command|shell/i, "Run"],
];

/** @param {Turn} turn */
export const hasEnded = ({ state }) => !["transcribing", "waiting", "running"].includes(state);

/** @param {ToolUse} tool */
function step({ name, subject }) {
  const verb = VERBS.find(([pattern]) => pattern.test(name))?.[1] ?? name.replaceAll("_", " ");
  return [element("span", "", verb), subject && element("code", "", subject)];
}

/**
 * @param {string} text
 * @param {number} codePoints
 */
const unitsIn = (text, codePoints) => Array.from(text).slice(0, codePoints).join("").length;

export class TurnView {
  article = element("article", "turn");
  #reply = element("div", "reply");
  #lastStep = element("summary", "");
  #allSteps = element("div", "");
  #steps = element("details", "steps", this.#lastStep, this.#allSteps);

  /**
   * @param {string} chatId
   * @param {Turn} turn
   */
  constructor(chatId, turn) {
    this.chatId = chatId;
    this.turn = turn;
  }

  draw() {
    const { id, state, transcript, reply, tools, approvals, detail } = this.turn;
    const asks = approvals.some(({ decision }) => !decision);
    const note = BEFORE_ANY_REPLY[state];
    const forgotten = app.chat?.context_from === id;
    const cards = (/** @type {boolean} */ decided) =>
      approvals
        .filter(({ decision }) => Boolean(decision) === decided)
        .map((one) => /** @type {import("../dom.js").Part} */ ([[one.id, one.decision, one.failure], () => approvalCard(this.chatId, one)]));
    this.article.dataset.state = state;
    this.#drawReply();
    this.#drawSteps();
    reconcile(this.article, [
      [["said", transcript], () => element("p", { className: "said", dir: "auto" }, !transcript && icon("mic"), transcript || "Recording")],
      Boolean(note) && [note, () => element("p", "note mine", note)],
      tools.length > 0 && ["steps", () => this.#steps],
      ...cards(true),
      Boolean(reply.trim()) && ["reply", () => this.#reply],
      ...cards(false),
      state === "running" && [["working", asks], () => this.#working(asks)],
      state === "failed" && [["failure", detail], () => failure(detail)],
      state === "cancelled" && ["stopped", () => element("p", "note", "Stopped before it finished")],
      hasEnded(this.turn) && state !== "failed" && Boolean(reply.trim()) && this.#footer(),
      forgotten && ["reset", () => element("p", "divider", "The agent's context starts afresh here")],
    ]);
  }

  #drawReply() {
    const { id, reply, heard } = this.turn;
    const now = app.speaking?.id === id && app.speaking;
    const spoken = now ? { start: unitsIn(reply, now.start), end: unitsIn(reply, now.end) } : null;
    while (spoken && /\s/.test(reply[spoken.start] ?? "")) spoken.start++;
    const from = heard?.trim() ? reply.indexOf(heard.trim()) : -1;
    reconcile(this.#reply, replyParts(reply, spoken, heard && from >= 0 ? from + heard.trim().length : Infinity));
  }

  #drawSteps() {
    const { tools, state } = this.turn;
    const last = tools.at(-1);
    if (!last) return;
    const named = state === "running" || tools.length === 1;
    const summary = () => element("span", "step", icon("forward"), ...(named ? step(last) : [`${tools.length} steps`]));
    reconcile(this.#lastStep, [[[named, tools.length], summary]]);
    reconcile(this.#allSteps, tools.map((tool, index) => [[index, tool], () => element("p", "step", ...step(tool))]));
  }

  /** @param {boolean} asks */
  #working(asks) {
    const stop = button("link", () => send(`/api/chats/${this.chatId}/cancel`), "Stop the work");
    return element("p", "note", !asks && element("span", "pulse"), asks ? "Waiting for you" : "Working", stop);
  }

  /** @returns {import("../dom.js").Part} */
  #footer() {
    const { id, audio_degraded, heard } = this.turn;
    const facts = { reading: app.reading === id, silent: mustBeSilent(), audio_degraded, unheard: heard === "" };
    const toggle = () => {
      hush();
      if (!facts.reading) (allowReading(), read(this.chatId, id));
    };
    const build = () => {
      const listen = button("round small", toggle, icon(facts.reading ? "stop" : "play"));
      listen.ariaLabel = listen.title = facts.reading ? "Stop reading" : "Read aloud";
      return element(
        "p",
        "note after",
        !facts.silent && listen,
        copyButton("Copy reply", () => this.turn.reply),
        facts.unheard && element("span", "badge", "Not heard on the line"),
        audio_degraded && element("span", "badge asking", "Spoken in a fallback voice"),
      );
    };
    return [facts, build];
  }
}

/** @param {string} detail */
function failure(detail) {
  if (!detail) return element("p", "note fault", icon("alert"), "Failed");
  const summary = element("summary", "note fault", icon("alert"), "Failed", element("u", "", "Show why"));
  return element("details", "failure", summary, element("p", "", detail));
}
