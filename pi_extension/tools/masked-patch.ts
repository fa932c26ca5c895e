/** Masks a patch one side at a time, since the other side's lines come between a name and its value. */

import { mask, maskLines } from "./mask.ts";

// Git ends a hunk's header with an earlier line of the file, cut at 80 bytes and so perhaps inside a secret.
const HUNK_HEADER = /^(@@ [^@]* @@ ?)(.*)/s;
const UNCUT_BYTES = 72;

function maskSide(patch: string[], sign: "-" | "+"): string[] {
  const isOnSide = (line: string) => line.startsWith(sign) || line.startsWith(" ");
  const masked = maskLines(patch.filter(isOnSide).map((line) => line.slice(1)));
  let next = 0;
  return patch.map((line) => (isOnSide(line) ? `${line[0]}${masked[next++]}` : line));
}

function maskHeader(line: string): string {
  const [, ranges, context] = HUNK_HEADER.exec(line) ?? [];
  if (!ranges || !context) return line;
  return Buffer.byteLength(context) > UNCUT_BYTES ? ranges.trimEnd() : ranges + mask(context);
}

export function maskPatch(patch: string[]): string[] {
  // A repository can have git compare UTF-16 as text, whose zeros would break a secret up.
  const plain = patch.map((line) => maskHeader(line.replaceAll("\0", "")));
  return maskSide(maskSide(plain, "-"), "+");
}
