/**
 * Diffs in two steps: learn which files changed, then ask for the patches of only those that may be
 * shown.
 */

import { isWithin, offLimitsTest } from "./paths.ts";
import { literal, type Repo } from "./git.ts";
import { maskPatch } from "./masked-patch.ts";
import { withheldAmong } from "./readable.ts";
import { shownLines } from "./text.ts";

const MAX_FILES = 100;

// `--relative` leaves out all that is outside the project. To see whether a submodule is dirty,
// git would run in it, under the submodule's own config.
const OPTIONS = ["-r", "--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"];
// Finds a secret under a new name. Past 100 × 100 pairs of files, git looks for exact copies only.
const FIND_SOURCES = ["-C", "--find-copies-harder", "-l100"];
// A pathspec that matches nothing, but has git enter every folder. When diff-index can skip folders, it
// takes time that grows with the square of the index: 8 s in place of 30 ms for 100,000 files.
const EVERY_FOLDER = ":(top)*/.git";

interface Change {
  /** The path, preceded by its source if it was renamed or copied. */
  paths: string[];
  size: string;
  isSecret: boolean;
}

/** A file that git ignores today counts as a secret: that it was once committed is often a mistake. */
async function parseNumstat({ project }: Repo, text: string): Promise<Change[]> {
  const changes = [...text.matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/gy)].map(
    ([, added, removed, source, path = ""]) => ({
      paths: source ? [source, path] : [path],
      size: added === "-" ? "binary" : `+${added} -${removed}`,
    }),
  );
  const names = changes.flatMap(({ paths }) => paths);
  const withheld = await withheldAmong(project, names);
  const isOffLimits = offLimitsTest(project.root);
  return changes.map((change) => ({
    ...change,
    isSecret: change.paths.some((path) => withheld.has(path) || isOffLimits(path)),
  }));
}

/**
 * A summary and a patch from one commit to another, or to the working tree. Empty if nothing under
 * `path` changed.
 */
export async function diff(
  repo: Repo,
  from: string,
  to: string | undefined,
  path: string,
): Promise<string[]> {
  // Plumbing, because `git diff` rewrites the index and obeys the repository's display settings.
  const compare = (options: string[], pathspecs: string[]) =>
    to
      ? repo.git("diff-tree", ...OPTIONS, ...options, from, to, "--", ...pathspecs)
      : repo.git("diff-index", ...OPTIONS, ...options, from, "--", ...pathspecs, EVERY_FOLDER);

  // The whole project is compared, as a file's source may lie outside `path`.
  const numstat = await compare(["--numstat", "-z", ...FIND_SOURCES], ["."]);
  const all = await parseNumstat(repo, numstat.text);
  const changes = all.filter(({ paths }) => paths.some((each) => isWithin(path, each)));
  const allowed = changes.filter((change) => !change.isSecret);
  const shown = allowed.slice(0, MAX_FILES);

  const summary = shown.map(({ paths, size }) => `${paths.join(" => ")} (${size})`);
  if (allowed.length > shown.length) {
    summary.push(`[${allowed.length - shown.length} more files changed. Give a path to see them.]`);
  }
  if (numstat.cut) summary.push("[More files changed than can be listed.]");
  if (changes.length > allowed.length)
    summary.push(`[Secret files left out: ${changes.length - allowed.length}.]`);
  if (shown.length === 0) return summary;

  // A file's name also matches all that is in a folder which took its place.
  const secrets = all.filter((change) => change.isSecret).flatMap(({ paths }) => paths);
  const names = shown.flatMap(({ paths }) => paths);
  const unsafe = names.filter((name) => numstat.cut || secrets.some((secret) => isWithin(name, secret)));
  const pathspecs = [...names.map(literal), ...unsafe.map((name) => `:(exclude,literal)${name}/`)];
  const patch = await compare(["--patch", "--full-index", "-M", "--submodule=short"], pathspecs);
  return [...summary, "", ...(await maskPatch(repo, shownLines(patch)))];
}
