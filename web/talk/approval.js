/** An edit or a command that waits for the user's word, with all that it would do. */

import { send } from "../api.js";
import { element, icon } from "../dom.js";
import { button } from "../notice.js";
import { codeBlock, unmasked } from "./code.js";

const TITLES = { edit: "Edit a file", write: "Write a file", command: "Run a command" };
const DECISIONS = { approved: "Approved", refused: "Refused", lapsed: "Never answered" };

/**
 * @param {string} chatId
 * @param {Approval} approval
 */
export function approvalCard(chatId, { id, kind, subject, sentence, diff, ordinary, decision }) {
  const isCommand = kind === "command";
  const exact = isCommand ? codeBlock(diff || subject, "sh", "command") : codeBlock(diff, "diff", unmasked(subject));
  if (decision) {
    const sign = icon(decision === "approved" ? "check" : "close");
    const summary = element("summary", "", sign, element("strong", "", DECISIONS[decision]), element("code", "", unmasked(subject)));
    return element("details", `approval decided ${decision}`, summary, exact);
  }
  const decide = (/** @type {string} */ decision) => () => send(`/api/chats/${chatId}/approvals/${id}`, { decision });
  return element(
    "div",
    { className: "approval", role: "group", ariaLabel: `Needs approval: ${TITLES[kind]}` },
    element("p", "approval-title", icon(isCommand ? "terminal" : "pencil"), `${TITLES[kind]}?`),
    element("p", "", sentence ?? "This cannot be put in one spoken sentence. Read it before you decide."),
    exact,
    element("div", "decide", button("plain", decide("refuse"), "Refuse"), button("primary", decide("approve"), "Approve")),
    ordinary && button("link", decide("approve_edits"), "Allow all edits for this task"),
  );
}
