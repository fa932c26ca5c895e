/** Telling the user: a problem with what to do about it, a question, or a word for a screen reader. */

import { Unreachable } from "./api.js";
import { byId, element, icon, setText } from "./dom.js";
import { app, watch } from "./state.js";

const notice = byId("notice");
const dialog = byId("question", HTMLDialogElement);

/** An error that comes with ways out. */
export class Problem extends Error {
  /**
   * @param {string} message
   * @param {Choice[]} choices
   */
  constructor(message, choices) {
    super(message);
    this.choices = choices;
  }
}

export function clearNotice() {
  notice.replaceChildren();
}

/**
 * @param {string} text
 * @param {Choice[]} [choices]
 */
export function tell(text, choices = []) {
  const offered = choices.map(({ label, run }) => button("plain", () => (clearNotice(), run()), label));
  const dismiss = element("button", { className: "round", ariaLabel: "Dismiss", onclick: clearNotice }, icon("close"));
  const body = element("div", "", element("p", "", text), element("div", "choices", ...offered));
  notice.replaceChildren(element("div", "notice", icon("alert"), body, dismiss));
}

/** @param {unknown} error */
export function report(error) {
  // The banner and the sign-in screen say these already.
  if (error instanceof Unreachable || app.link === "signed-out") return;
  if (!(error instanceof Error) || error.name === "AbortError") return;
  tell(error.message, error instanceof Problem ? error.choices : []);
}

/**
 * A button that reports its action's failure, and ignores a second press meanwhile.
 * @param {string} className
 * @param {() => unknown} run
 * @param {import("./dom.js").Child[]} children
 */
export function button(className, run, ...children) {
  return onPress(element("button", { className, type: "button" }, ...children), run);
}

/**
 * @template {HTMLElement} T
 * @param {T} target
 * @param {() => unknown} run
 */
export function onPress(target, run) {
  target.onclick = async () => {
    if (target.ariaBusy) return;
    target.ariaBusy = "true";
    try {
      await run();
    } catch (error) {
      report(error);
    } finally {
      target.ariaBusy = null;
    }
  };
  return target;
}

/**
 * Resolves to the label that was chosen, or to "".
 * @param {string} title
 * @param {string} text
 * @param {Record<string, string>} options The class for each label.
 * @returns {Promise<string>}
 */
export function ask(title, text, options) {
  const buttons = Object.entries(options).map(([label, look]) => button(look, () => dialog.close(label), label));
  const cancel = button("plain", () => dialog.close(), "Cancel");
  setText(byId("question-title"), title);
  setText(byId("question-text"), text);
  byId("question-options").replaceChildren(...buttons, cancel);
  dialog.returnValue = "";
  dialog.showModal();
  cancel.focus();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** @param {string} text */
export function announce(text) {
  byId("announcer").replaceChildren(element("p", "", text));
}

for (const sheet of document.querySelectorAll("dialog")) {
  // Its content fills it, so a click on the dialog itself is one on the backdrop.
  sheet.onclick = ({ target }) => void (target === sheet && sheet.close());
}

watch(() => setText(byId("offline"), app.link === "down" ? `${new Unreachable().message} Trying again…` : ""));
