/** Diffs in two steps: learn which files changed, then ask for the patches of only those that may be shown. */

import { isWithin } from "./fence.ts";
import { literal, type Repo } from "./git.ts";
import { isSecret } from "./secrets.ts";
import { shownLines } from "./text.ts";

const MAX_FILES = 100;

// `--relative` leaves out all that is outside the project. To see whether a submodule is dirty,
// git would run in it, under the submodule's own config.
const OPTIONS = ["-r", "--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];
// Finds a secret under a new name. Past 100 × 100 pairs of files, git looks for exact copies only.
const FIND_SOURCES = ["-C", "--find-copies-harder", "-l100"];

interface Change {
  /** The path, preceded by its source if it was renamed or copied. */
  paths: string[];
  size: string;
}

function parseNumstat(text: string): Change[] {
  return [...text.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/gy)].map(
    ([, added, removed, source, path = ""]) => ({
      paths: source ? [source, path] : [path],
      size: added === "-" ? "binary" : `+${added} -${removed}`,
    }),
  );
}

/** A summary and a patch from one commit to another, or to the working tree. Empty if nothing under `path` changed. */
export async function diff(repo: Repo, from: string, to: string | undefined, path: string): Promise<string[]> {
  // Plumbing, because `git diff` rewrites the index and obeys the repository's display settings.
  const compare = (options: string[], pathspecs: string[]) =>
    repo.git(to ? "diff-tree" : "diff-index", ...OPTIONS, ...options, from, ...(to ? [to] : []), "--", ...pathspecs);

  // The whole project is compared, as a file's source may lie outside `path`.
  const numstat = await compare(["--numstat", "-z", ...FIND_SOURCES], ["."]);
  const changes = parseNumstat(numstat.text).filter(({ paths }) => paths.some((each) => isWithin(path, each)));
  const allowed = changes.filter(({ paths }) => !paths.some(isSecret));
  const shown = allowed.slice(0, MAX_FILES);

  const summary = shown.map(({ paths, size }) => `${paths.join(" => ")} (${size})`);
  if (allowed.length > shown.length) {
    summary.push(`[${allowed.length - shown.length} more files changed. Give a path to see them.]`);
  }
  if (numstat.cut) summary.push("[More files changed than can be listed.]");
  if (changes.length > allowed.length) summary.push(`[Secret files left out: ${changes.length - allowed.length}.]`);
  if (shown.length === 0) return summary;

  // A file's name also matches all that is in a folder which took its place.
  const pathspecs = shown.flatMap(({ paths }) => paths).flatMap((each) => [literal(each), `:(exclude,literal)${each}/`]);
  return [...summary, "", ...shownLines(await compare(["--patch", "-M", "--submodule=short"], pathspecs))];
}
