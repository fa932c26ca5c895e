/** The lines of private keys, also where a diff or a command shows them without their first line. */

import { LINE_PREFIX, lineBefore, longWords, looksRandom, matchAt, type Span } from "./span.ts";

const BEGIN = /BEGIN [A-Z\d ]{0,20}PRIVATE KEY|Private-Lines: \d/;
// With backslashes, for a key in one escaped string.
const base64Words = longWords(/[A-Za-z\d+/=\\]/, 32);
// Room for the headers of an encrypted key, or for the quotes and the indent between two lines.
const MAX_GAP_CHARS = 200;
const LINE_START = String.raw`${LINE_PREFIX}[ \t#*+]{0,80}b?["']?`;
const LINE_END = String.raw`(?:\\r)?(?:\\n)?["',;+ \\]{0,8}\r?`;
const STARTS_LINE = new RegExp(`^${LINE_START}$`);
const ENDS_LINE = new RegExp(`${LINE_END}$`, "my");
// Too short to be found by itself.
const LAST_LINE = new RegExp(
  String.raw`${LINE_END}\n${LINE_START}([A-Za-z\d+/]+=*)${LINE_END}$| ([A-Za-z\d+/]+=*) -----END`,
  "dmy",
);
const MARKER = new RegExp(`${BEGIN.source}|-----(?:BEGIN|END) `, "g");
const BREAK = String.raw`(?:\r?\n|(?:\\r)?\\n)[ \t]{0,80}`;
const WHOLE_BLOCK = new RegExp(
  String.raw`PRIVATE KEY-----((?:${BREAK}(?!-----)[\w+/=-]+){1,400})${BREAK}-----END `,
  "dg",
);
// PEM's lines, and OpenSSH's.
const LINE_LENGTHS = [64, 70];

function isBase64(word: string): boolean {
  return /[a-z]/.test(word) && /[A-Z]/.test(word);
}

function isLooseLine(text: string, start: number, word: string): boolean {
  const line = word.replace(/(?:\\[rn]){1,4}$/, "");
  return (
    LINE_LENGTHS.some(
      (length) => line.length === length || (line[0] === "+" && line.length === length + 1),
    ) &&
    looksRandom(line) &&
    STARTS_LINE.test(lineBefore(text, start)) &&
    Boolean(matchAt(ENDS_LINE, text, start + word.length))
  );
}

/** A whole key file in base64, as Kubernetes stores one. */
function isEncodedKey(word: string): boolean {
  const at = word.indexOf("LS0tLS1CRUdJTi");
  return at >= 0 && BEGIN.test(Buffer.from(word.slice(at, at + 64), "base64").toString());
}

/** Every line between a key's first and last, whatever it looks like. */
function* wholeBlocks(text: string): Generator<Span> {
  for (const block of text.matchAll(WHOLE_BLOCK)) {
    const [start] = block.indices?.[1] as Span;
    for (const line of (block[1] as string).matchAll(/\\[rn]|([\w+/=-]+)/g))
      if (line[1]) yield [start + line.index, start + line.index + line[1].length];
  }
}

export function* privateKeys(text: string): Generator<Span> {
  yield* wholeBlocks(text);
  let block: "private" | "public" | undefined;
  let lastEnd = 0;
  for (const [index, end] of base64Words(text)) {
    const word = text.slice(index, end);
    if (!isBase64(word)) continue;
    if (index - lastEnd > MAX_GAP_CHARS) block = undefined;
    const marker = text
      .slice(Math.max(lastEnd, index - MAX_GAP_CHARS), index)
      .match(MARKER)
      ?.at(-1);
    if (marker) {
      const header = text.slice(text.lastIndexOf(marker, index), index);
      if (!BEGIN.test(header)) block = marker.includes("BEGIN") ? "public" : undefined;
      // Code that only names the header goes on with long names of its own.
      else block = looksRandom(word) ? "private" : undefined;
    }
    lastEnd = end;
    if (block === "public") continue;
    if (block !== "private" && !isLooseLine(text, index, word) && !isEncodedKey(word)) continue;
    // A diff keeps its sign.
    yield [word[0] === "+" && text[index - 1] === "\n" ? index + 1 : index, lastEnd];
    const last = matchAt(LAST_LINE, text, lastEnd)?.indices;
    if (last) yield (last[1] ?? last[2]) as Span;
  }
}
