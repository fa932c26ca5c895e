/** An edit or a command that waits for the user's word, with all that it would do. */

import { send } from "../api.js";
import { element, icon } from "../dom.js";
import { button } from "../notice.js";
import { codeBlock, unmasked } from "./code.js";

const TITLES = { edit: "Edit a file", write: "Write a file", command: "Run a command" };
const DECISIONS = { approved: "Approved", refused: "Refused", lapsed: "Never answered" };
// A card may come up under a finger that was on its way to the last one, or to something else.
const UNREAD_MS = 800;

/**
 * @param {string} chatId
 * @param {Approval} approval
 */
export function approvalCard(chatId, { id, kind, subject, sentence, diff, ordinary, decision, failure }) {
  const isCommand = kind === "command";
  const exact = isCommand ? codeBlock(diff || subject, "sh", "command") : codeBlock(diff, "diff", unmasked(subject));
  if (decision) {
    const sign = icon(failure ? "alert" : decision === "approved" ? "check" : "close");
    const outcome = element("strong", "", failure ? "Not made" : DECISIONS[decision]);
    const why = failure && element("span", "why", failure);
    const summary = element("summary", "", sign, outcome, element("code", "", unmasked(subject)), why);
    return element("details", `approval decided ${failure ? "unmade" : decision}`, summary, exact);
  }
  /**
   * @param {string} look
   * @param {string} decision
   * @param {string} label
   */
  function choice(look, decision, label) {
    const made = button(look, () => decide(decision), label);
    made.disabled = true;
    return made;
  }
  const [refuse, approve] = [choice("plain", "refuse", "Refuse"), choice("primary", "approve", "Approve")];
  const allowAll = choice("link", "approve_edits", "Allow all edits for this task");
  const offer = (/** @type {boolean} */ open) => [refuse, approve, allowAll].forEach((each) => (each.disabled = !open));
  /** @param {string} decision */
  async function decide(decision) {
    offer(false);
    await send(`/api/chats/${chatId}/approvals/${id}`, { decision }).catch((error) => {
      offer(true);
      throw error;
    });
  }
  setTimeout(offer, UNREAD_MS, true);
  return element(
    "div",
    { className: "approval", role: "group", ariaLabel: `Needs approval: ${TITLES[kind]}` },
    element("p", "approval-title", icon(isCommand ? "terminal" : "pencil"), `${TITLES[kind]}?`),
    element("p", "", sentence ?? "This cannot be put in one spoken sentence. Read it before you decide."),
    exact,
    element("div", "decide", refuse, approve),
    ordinary && allowAll,
  );
}
