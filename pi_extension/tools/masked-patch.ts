/** Masks a patch as its files would be masked, since a hunk may hold a value without its name. */

import type { Repo } from "./git.ts";
import { MASK, maskLines } from "./mask.ts";
import { splitLines } from "./text.ts";

const HUNK_HEADER = /^(@@ -(\d+)(?:,(\d+))? [^@]* @@) ?(.*)/s;
// A patch holds all of a new or deleted file, and a submodule's id is that of a commit elsewhere.
const OLD_BLOB = /^index (?!0+\.)(\w+)\.\.(?!0+$)\w+(?: 1[02]\d+)?$/;

interface Line {
  /** As in a patch, or empty for a line of neither file. */
  sign: string;
  text: string;
  /** It lies outside the hunks, and is not shown. */
  isFiller?: boolean;
}

/** One file's patch, with the lines of the old file that its hunks leave out. */
function filledIn(patch: string[], old: string[]): Line[] {
  const lines: Line[] = [];
  let next = 0;
  let isInHunk = false;
  function fill(end: number): void {
    for (const text of old.slice(next, end)) lines.push({ sign: " ", text, isFiller: true });
  }
  for (const line of patch) {
    const [header, , start, count = "1"] = HUNK_HEADER.exec(line) ?? [];
    if (header) {
      // An empty range names the line before it.
      const first = Number(start) - (count === "0" ? 0 : 1);
      fill(first);
      next = first + Number(count);
      isInHunk = true;
    }
    const sign = isInHunk ? (/^[-+ ]/.exec(line)?.[0] ?? "") : "";
    lines.push({ sign, text: line.slice(sign.length) });
  }
  fill(old.length);
  return lines;
}

/** The lines that masking changes. One side at a time, as the other's lines come between a name and its value. */
function maskSide(lines: Line[], side: "-" | "+"): Map<Line, string> {
  const file = lines.filter(({ sign }) => sign === side || sign === " ");
  const masked = maskLines(file.map(({ text }) => text));
  const changed = new Map<Line, string>();
  for (const [n, line] of file.entries()) if (masked[n] !== line.text) changed.set(line, masked[n] as string);
  return changed;
}

function maskFile(lines: Line[]): string[] {
  const [before, after] = [maskSide(lines, "-"), maskSide(lines, "+")];
  const withSecret = [...before.keys(), ...after.keys()];
  return lines
    .filter(({ isFiller }) => !isFiller)
    .map((line) => {
      // Git ends a hunk's header with the start of an earlier line, which may stop inside a secret.
      const [, ranges, , , heading] = (!line.sign && HUNK_HEADER.exec(line.text)) || [];
      const start = heading?.replace(/\uFFFD+$/, "");
      if (ranges && start && withSecret.some(({ text }) => text.includes(start))) return ranges;
      const [one, other] = [before.get(line), after.get(line)];
      return line.sign + (one && other && one !== other ? MASK : (one ?? other ?? line.text));
    });
}

/** The patch must be made with `--full-index`. */
export async function maskPatch(repo: Repo, patch: string[]): Promise<string[]> {
  const files: string[][] = [];
  for (const line of patch) {
    if (line.startsWith("diff --git ") || files.length === 0) files.push([]);
    // A repository can have git compare UTF-16 as text, whose zeros would break a secret up.
    files.at(-1)?.push(line.replaceAll("\0", ""));
  }
  const masked: string[][] = [];
  for (const file of files) {
    const blob = OLD_BLOB.exec(file.find((line) => line.startsWith("index ")) ?? "")?.[1];
    const needsOld = blob && file.some((line) => line.startsWith("@@ "));
    const old = needsOld ? splitLines((await repo.git("cat-file", "blob", blob)).text) : [];
    const shown = file.filter((line) => !line.startsWith("index "));
    masked.push(maskFile(filledIn(shown, old)));
  }
  return masked.flat();
}
