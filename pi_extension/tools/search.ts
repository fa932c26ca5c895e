/** The tool that searches the files' contents. */

import { statSync } from "node:fs";
import { join } from "node:path";
import { Type } from "typebox";
import { boundedMatch, startBudget } from "./budget.ts";
import { checkPath } from "./paths.ts";
import { MASK, mask } from "./mask.ts";
import { anyLine, compileRegex, requiredWords } from "./patterns.ts";
import { howToAllow, readableFile, withheldAmong } from "./readable.ts";
import { type Skipped, skippedNote } from "./skipped.ts";
import { MAX_TEXT_MB, readText, splitLines, type Text } from "./text.ts";
import { optionalText, type Project, readingTool } from "./tool.ts";
import { walk } from "./walk.ts";

const MAX_MATCHES = 1000;
const EXCERPT_CHARS = 240;
// Each bounded match starts a watchdog thread, which costs more than searching a small file.
const BATCH_FILES = 1000;
const BATCH_CHARS = 2_000_000;

interface File extends Text {
  path: string;
  /** How much was read, which is the work done even where `text` is left empty. */
  chars: number;
}

type Reader = (path: string, isKnownRegular?: boolean) => File;

/**
 * Files are masked before they are searched, or else patterns could spell out a secret, a letter at a time.
 * Masking is slow, so files that lack the pattern's words are passed over first. That gives nothing away, as
 * masking adds no word to a file but the mask's own.
 */
function maskedReader(root: string, regex: RegExp): Reader {
  const words = requiredWords(regex);
  const isMasksWord = words?.some((word) => MASK.includes(word.toLowerCase()));
  const mayMatch = words && !isMasksWord ? new RegExp(words.join("|"), regex.flags) : /^/;
  return (path, isKnownRegular) => {
    const { text, cut } = readText(root, path, isKnownRegular);
    return { path, text: mayMatch.test(text) ? mask(text) : "", cut, chars: text.length };
  };
}

function* readBatches(read: Reader, paths: string[], skipped: Skipped): Generator<File[]> {
  let batch: File[] = [];
  let chars = 0;
  for (const path of paths) {
    let file: File = { path, text: "", cut: false, chars: 0 };
    try {
      file = read(path, true);
    } catch {
      skipped.unreadable++;
    }
    chars += file.chars;
    if (batch.push(file) === BATCH_FILES || chars > BATCH_CHARS) {
      yield batch;
      [batch, chars] = [[], 0];
    }
  }
  if (batch.length > 0) yield batch;
}

function excerpt(line: string, at: number): string {
  if (line.length <= EXCERPT_CHARS) return line;
  const start = Math.max(0, at - EXCERPT_CHARS / 4);
  const end = start + EXCERPT_CHARS;
  return (start > 0 ? "…" : "") + line.slice(start, end).toWellFormed() + (end < line.length ? "…" : "");
}

function* matchesIn(files: File[], regex: RegExp): Generator<string> {
  // Most files have no match, and cutting them into lines is most of the work.
  const sieve = anyLine(regex);
  for (const { path, text, cut } of files) {
    let number = 0;
    for (const line of sieve?.test(text) === false ? [] : splitLines(text)) {
      number++;
      const at = line.search(regex);
      if (at >= 0) yield `${path}:${number}: ${excerpt(line, at)}`;
    }
    if (cut) yield `[Only the first ${MAX_TEXT_MB} MB of ${path} were searched.]`;
  }
}

async function search(project: Project, batches: Iterable<File[]>, regex: RegExp): Promise<string[]> {
  const hasTime = startBudget(project.signal);
  const found: string[] = [];
  for (const batch of batches) {
    if (!(await hasTime()))
      return [`[Time ran out before ${batch[0]?.path}. Give a narrower path.]`, ...found];
    boundedMatch(() => {
      for (const match of matchesIn(batch, regex)) if (found.push(match) === MAX_MATCHES) break;
    });
    if (found.length === MAX_MATCHES)
      return [`[Stopped at ${MAX_MATCHES} matches. Narrow the search.]`, ...found];
  }
  return found.length > 0 ? found : ["No matches."];
}

export const grepSearch = readingTool(
  "grep_search",
  "Search the project's text files, line by line.",
  {
    pattern: Type.String({ description: "An extended regular expression" }),
    path: optionalText("Only this file or folder"),
    case_insensitive: Type.Optional(Type.Boolean()),
  },
  async (project, args) => {
    const { root } = project;
    const regex = compileRegex(args.pattern, args.case_insensitive ?? false);
    const read = maskedReader(root, regex);
    const path = checkPath(root, args.path ?? "");
    if (!statSync(join(root, path)).isDirectory())
      return search(project, [[read(await readableFile(project, path))]], regex);
    const { entries, notes, skipped } = await walk(project, path);
    const files = entries.filter(({ kind }) => kind === "file").map((entry) => entry.path);
    skipped.unreadable += entries.filter(({ kind }) => kind === "other").length;
    // A walk leaves out what git ignores, unless it starts in an ignored folder.
    const withheld = await withheldAmong(project, path === "." ? [] : files);
    if (withheld.size > 0)
      notes.push(`[Not searched: ${withheld.size} ignored by git in ${path}. ${howToAllow(root, path)}]`);
    const paths = files.filter((file) => !withheld.has(file));
    const found = await search(project, readBatches(read, paths, skipped), regex);
    return notes.concat(skippedNote(skipped), found);
  },
);
