/** The git tools. */

import { Type } from "typebox";
import { emptyTree, findCommit, listCommits, mergeBase, shortId, splitRange } from "./commits.ts";
import { diff } from "./diff.ts";
import { checkName, offLimitsTest } from "./paths.ts";
import { GitError, literal, openRepo, type Repo } from "./git.ts";
import { mask } from "./mask.ts";
import { readableFile, readableName } from "./readable.ts";
import { isBinary, MAX_TEXT_MB, readText, shownLines, splitLines } from "./text.ts";
import { optionalText, type Project, readingTool } from "./tool.ts";

const DEFAULT_COMMITS = 10;
const MAX_COMMITS = 1000;
const MAX_UNTRACKED = 50;

const REF = Type.String({ description: "A branch, tag or commit, such as HEAD or HEAD~2" });
const ONLY_PATH = optionalText("Only this file or folder");

export const gitLog = readingTool(
  "git_log",
  "List commits, latest first.",
  {
    n: Type.Optional(Type.Integer({ description: `How many (default ${DEFAULT_COMMITS})` })),
    path: ONLY_PATH,
    ref: optionalText("A branch, tag, commit or range such as main..topic"),
  },
  async (project, args) => {
    const path = checkName(project.root, args.path ?? "");
    const ref = args.ref || "HEAD";
    const count = Math.min(Math.max(args.n || DEFAULT_COMMITS, 1), MAX_COMMITS);
    const repo = await openRepo(project);
    // Even "." as a path would hide merges and empty commits.
    const commits = await listCommits(repo, ref, count, path !== "." || repo.isSubfolder ? path : undefined);
    if (commits.length === 0) {
      // Tells a wrong ref from one with nothing to list.
      for (const end of splitRange(ref)) await findCommit(repo, end);
      return ["No commits match."];
    }
    return commits.map(
      ({ id, date, author, message }) => `${shortId(id)} ${date} ${author}: ${message.split("\n")[0]}`,
    );
  },
);

async function showFile(project: Project, args: { ref: string; path: string }): Promise<string[]> {
  const path = await readableName(project, args.path);
  const ref = args.ref || "HEAD";
  const repo = await openRepo(project);
  const { id } = await findCommit(repo, ref);
  const blob = await repo.git("cat-file", "blob", `${id}:./${path}`).catch((error) => {
    throw error instanceof GitError ? new Error(`There is no file ${path} in ${ref}.`) : error;
  });
  if (isBinary(blob.text)) throw new Error(`${path} is a binary file.`);
  return shownLines(blob);
}

export const gitShowFile = readingTool(
  "git_show_file",
  "Read a file as it was in a commit.",
  { ref: REF, path: Type.String() },
  showFile,
);

export const gitShow = readingTool(
  "git_show",
  "Show a commit: its message, the files it changed and its diff.",
  { ref: REF, path: ONLY_PATH },
  async (project, args) => {
    const [, fileRef, file] = /^([^:]+):(.+)$/.exec(args.ref) ?? [];
    if (fileRef && file) return showFile(project, { ref: fileRef, path: file });

    const path = checkName(project.root, args.path ?? "");
    const repo = await openRepo(project);
    const { id, firstParent, author, date, message } = await findCommit(repo, args.ref || "HEAD");
    const changes = await diff(repo, firstParent ?? (await emptyTree(repo)), id, path);
    if (changes.length === 0) {
      // The message of such a commit is about another project.
      if (repo.isSubfolder)
        return [`Commit ${shortId(id)} changed nothing here. git_log lists those that did.`];
      changes.push("No changes.");
    }
    return [`Commit ${shortId(id)} by ${author}, ${date}`, "", ...splitLines(message), "", ...changes];
  },
);

async function untracked(repo: Repo, path: string): Promise<string[]> {
  const { text } = await repo.git("ls-files", "-z", "--others", "--exclude-standard", "--", literal(path));
  const isOffLimits = offLimitsTest(repo.project.root);
  // The last piece is empty, or else a name that was cut short.
  const names = text
    .split("\0")
    .slice(0, -1)
    .filter((name) => !isOffLimits(name));
  const lines = names.slice(0, MAX_UNTRACKED).map((name) => `${name} (new, untracked)`);
  if (names.length > lines.length)
    lines.push(`[${names.length - lines.length} more untracked. Give a path to see them.]`);
  return lines;
}

async function diffToWorkingTree(repo: Repo, ref: string, path: string): Promise<string[]> {
  const isUnborn = ref === "HEAD" && (await listCommits(repo, ref, 1)).length === 0;
  const from = isUnborn ? await emptyTree(repo) : (await findCommit(repo, ref)).id;
  return (await Promise.all([untracked(repo, path), diff(repo, from, undefined, path)])).flat();
}

async function diffCommits(repo: Repo, refs: string[], sinceFork: boolean, path: string): Promise<string[]> {
  const commits = await Promise.all(refs.map((ref) => findCommit(repo, ref)));
  const [from = "", to = ""] = commits.map(({ id }) => id);
  return diff(repo, sinceFork ? await mergeBase(repo, from, to) : from, to, path);
}

export const gitDiff = readingTool(
  "git_diff",
  "Show what changed between two commits. With no refs, show the uncommitted work.",
  {
    from_ref: optionalText("Default HEAD. main...topic shows what topic added"),
    to_ref: optionalText("Default: the working tree"),
    path: ONLY_PATH,
  },
  async (project, args) => {
    const path = checkName(project.root, args.path ?? "");
    const from = args.from_ref || "HEAD";
    const refs = args.to_ref ? [from, args.to_ref] : splitRange(from);
    const repo = await openRepo(project);
    const lines = await (refs.length === 1
      ? diffToWorkingTree(repo, from, path)
      : diffCommits(repo, refs, from.includes("..."), path));
    return lines.length > 0 ? lines : ["No changes."];
  },
);

/** Git's porcelain format describes each commit once, at its first line. `lines` stand in for git's own. */
function parseBlame(porcelain: string, lines: string[]): string[] {
  const origins = new Map<string, string>();
  const entry = /(\w+) \d+ (\d+)[^\n]*\n((?:[^\t][^\n]*\n)*)\t[^\n]*\n/gy;
  return [...porcelain.matchAll(entry)].slice(0, lines.length).map(([, id = "", number, details = ""], n) => {
    if (!origins.has(id)) {
      const [, author, seconds] = /^author (.*)$[^]*?^author-time (\d+)/m.exec(details) ?? [];
      // Swedish dates are written as ISO dates are, and this one is in local time, as the log's are.
      const date = new Date(Number(seconds) * 1000).toLocaleDateString("sv");
      origins.set(id, /^0+$/.test(id) ? "uncommitted" : `${shortId(id)} ${date} ${author}`);
    }
    return `${number} (${origins.get(id)}) ${lines[n]}`;
  });
}

export const gitBlame = readingTool(
  "git_blame",
  "Show who last changed each line of a file, when, and in which commit.",
  { path: Type.String() },
  async (project, args) => {
    const path = await readableFile(project, args.path);
    const file = readText(project.root, path);
    if (file.cut) throw new Error(`${path} is over ${MAX_TEXT_MB} MB, too big to blame.`);
    const repo = await openRepo(project);
    const { text, cut } = await repo
      .git("blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", "--", `./${path}`)
      .catch(async (error) => {
        // Git's own words for a repository with no commits are obscure.
        await findCommit(repo, "HEAD");
        throw error;
      });
    return shownLines({ text: parseBlame(text, splitLines(mask(file.text))).join("\n"), cut });
  },
);

export const gitBranch = readingTool(
  "git_branch",
  "List the branches, latest first, and say which one is checked out.",
  {},
  async (project) => {
    const repo = await openRepo(project);
    const format = "%(refname:short), last commit %(committerdate:short-local) %(upstream:track)";
    const [current, branches] = await Promise.all([
      repo.git("branch", "--show-current"),
      repo.git("for-each-ref", "--sort=-committerdate", `--format=${format}`, "refs/heads", "refs/remotes"),
    ]);
    const name = current.text.trim();
    const heading = name ? `On branch ${name}.` : "On no branch (detached HEAD).";
    return [heading, ...shownLines(branches).map((line) => line.trimEnd())];
  },
);
