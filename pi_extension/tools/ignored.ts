/** Asks git what it ignores. If git cannot say, these reject, and so nothing is read. */

import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isWithin } from "./paths.ts";
import { askAboutNames, findTop, hasRepo, literal } from "./git.ts";
import type { Project } from "./tool.ts";

// A command line holds only so many. Any others count as untracked.
const MAX_PATHSPECS = 1000;

/** The paths that an ignore rule matches, tracked or not. */
async function matching(project: Project, paths: string[]): Promise<string[]> {
  // With the index, git would take the paths for patterns, and refuse any that lies in a submodule.
  const input = paths.map((path) => `./${path}\0`).join("");
  const matched = await askAboutNames(project, ["check-ignore", "--no-index", "--stdin", "-z"], input);
  return matched.map((path) => path.slice("./".length));
}

/** A folder is not, if the repository above it ignores all of it, as one of dot files does a project. */
async function isInRepo(project: Project): Promise<boolean> {
  const top = findTop(project.root);
  if (!top) return false;
  if (top === project.root || (await matching(project, ["."])).length === 0) return true;
  return (await askAboutNames(project, ["ls-files", "-z"])).length > 0;
}

async function ignoredByRepo(project: Project, paths: string[]): Promise<Set<string>> {
  const matched = findTop(project.root) ? await matching(project, paths) : [];
  if (matched.length === 0 || !(await isInRepo(project))) return new Set();
  const pathspecs = matched.slice(0, MAX_PATHSPECS).map(literal);
  const tracked = await askAboutNames(project, ["ls-files", "-z", "--", ...pathspecs]);
  return new Set(matched.filter((path) => !tracked.some((each) => isWithin(path, each))));
}

/** A piece of the path for each repository that it passes through. Git's paths end at a link. */
function* piecesOf(root: string, path: string): Generator<[repo: string, piece: string]> {
  let [repo, piece] = [root, ""];
  for (const name of path.split("/")) {
    if (piece && isLink(join(repo, piece))) break;
    if (piece && hasRepo(join(repo, piece))) {
      yield [repo, piece];
      [repo, piece] = [join(repo, piece), ""];
    }
    piece = join(piece, name);
  }
  yield [repo, piece];
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Those of the paths that git ignores today, and does not track. They need not exist. */
export async function ignoredAmong(project: Project, paths: string[]): Promise<Set<string>> {
  const questions = paths
    .filter((path) => path !== ".")
    .flatMap((path) => [...piecesOf(project.root, path)].map(([repo, piece]) => ({ path, repo, piece })));
  const ignored = new Set<string>();
  for (const [root, asked] of Map.groupBy(questions, ({ repo }) => repo)) {
    const pieces = asked.map(({ piece }) => piece);
    const answers = await ignoredByRepo({ ...project, root }, pieces);
    for (const { path, piece } of asked) if (answers.has(piece)) ignored.add(path);
  }
  return ignored;
}

/** What git ignores below a folder, where a folder stands for all in it. Undefined outside a repository. */
export async function ignoredBelow(project: Project, folder: string): Promise<Set<string> | undefined> {
  const here = { ...project, root: join(project.root, folder) };
  if (!(await isInRepo(here))) return undefined;
  const listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
  return new Set((await askAboutNames(here, listing)).map((name) => join(folder, name).replace(/\/$/, "")));
}
