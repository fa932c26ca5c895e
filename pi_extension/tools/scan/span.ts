/** What the scanners share. */

export const MASK = "[masked secret]";

/** Where a secret lies in a text. The end is exclusive. */
export type Span = [start: number, end: number];

/** What a diff, a search or a numbered listing puts before a line of a file. */
export const LINE_PREFIX = String.raw`(?:@@ [^@\n]{1,40} @@ |[^\s:]{1,200}:(?:\d+:)?|[ \t]*\d+[\t→:-])?[-+]?`;

const PLACEHOLDER = new RegExp(
  [
    // A variable or a template's field.
    /^\$[A-Z_][A-Z\d_]*$|^\$[a-z_]+$|^\$\d$|[$#]\{|\$\(|\{\{|\{%|<%|^\{[\w.[\]!:()]*\}|%\(\w+\)s|^%\w+%?$|^\[masked/,
    // Left for the reader to fill in.
    /^<.*>$|^\[.*\]$|\.\.\.$|…|^(?:[Yy]our|YOUR)[-_ ]|^(.)\1*$|^[\W_]{1,5}$|^$/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

/** Whether a word has digits among its letters, as generated keys do and names seldom do. */
export function looksRandom(word: string): boolean {
  return /\d[A-Za-z]/.test(word) && /[A-Za-z]\d/.test(word);
}

/** Up to `at`. It looks back only so far, as a minified file is one line. */
export function lineBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - 300), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}
