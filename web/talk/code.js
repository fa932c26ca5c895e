/** Code and diffs, with a button that copies them. */

import { element, icon } from "../dom.js";
import { announce, button, tell } from "../notice.js";
import { pause } from "../timers.js";

// These are invisible or reorder their neighbours, so that code could read as something that it is not.
// The two joiners are part of ordinary Persian, Indic scripts and emoji.
const DECEPTIVE = /(?![\t\n\u200c\u200d]|\r\n|\r$)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** @param {string} text */
export const unmasked = (text) =>
  text.replace(DECEPTIVE, (sign) => `⟨U+${sign.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`);

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  const copy = button("round small", async () => {
    if (!navigator.clipboard) return tell("Copying needs HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text());
    announce("Copied.");
    copy.replaceChildren(icon("check"));
    pause(1500).then(() => copy.replaceChildren(icon("copy")));
  }, icon("copy"));
  copy.ariaLabel = copy.title = label;
  return copy;
}

/** @param {string[]} lines */
function diffLines(lines) {
  // Inside a hunk, "--- x" is a removed line, unless a "+++" shows it to be the next file's heading.
  const isHeading = (/** @type {number} */ at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  return lines.map((line, at) => {
    const about = isHeading(at) || isHeading(at - 1) || /^(@@|diff |index |\\)/.test(line);
    const tag = about ? "span" : line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
    return element(tag, about ? "line about" : "line", `${line}\n`);
  });
}

/**
 * @param {string} text
 * @param {string} language
 */
export function codeBlock(text, language, caption = language || "code") {
  const isDiff = /^(diff|patch)$/.test(language) || (!language && /^@@ .* @@/m.test(text));
  const shown = unmasked(text.replace(/\n$/, ""));
  const code = element("code", "");
  for (const piece of isDiff ? diffLines(shown.split("\n")) : [shown]) code.append(piece);
  const head = element("figcaption", "", element("span", "", caption), copyButton(`Copy ${isDiff ? "diff" : "code"}`, () => text));
  return element("figure", `code ${isDiff ? "diff" : ""}`, head, element("pre", { tabIndex: 0 }, code));
}
