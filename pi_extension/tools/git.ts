/** Runs git so that a repository's own settings can neither start a program nor widen what is read. */

import { execFile } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { decode, MAX_TEXT_BYTES, type Text } from "./text.ts";
import type { Project } from "./tool.ts";

const TIMEOUT_S = 10;

type Setting = [key: string, value: string];

const SETTINGS: Setting[] = [
  ["core.fsmonitor", "false"],
  ["core.hooksPath", "/dev/null"],
  ["core.attributesFile", "/dev/null"],
  ["mailmap.file", "/dev/null"],
  ["mailmap.blob", ""],
  ["safe.bareRepository", "explicit"],
  ["core.quotePath", "false"],
  ["i18n.logOutputEncoding", "UTF-8"],
  // Larger files count as binary, so that git does not load them to compare them.
  ["core.bigFileThreshold", String(MAX_TEXT_BYTES)],
];

// Any other GIT_ variable could point git at another repository, or at a program.
const INHERITED = /^(?!GIT_)|^GIT_(?:EXEC_PATH|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM))$/;

/** Git ran to its end, and reported a failure. */
export class GitError extends Error {
  readonly status: number;

  constructor(status: number, stderr: string) {
    super(`git failed: ${/^fatal: (.*)/m.exec(stderr)?.[1] ?? status}`);
    this.status = status;
  }
}

export interface Repo {
  project: Project;
  /** The project is a folder inside a bigger repository. */
  isSubfolder: boolean;
  git(...args: string[]): Promise<Text>;
}

function environment(top: string, settings: Setting[]): NodeJS.ProcessEnv {
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    // Outranks core.worktree, and holds git to the repository that `findTop` found.
    GIT_WORK_TREE: top,
    GIT_CEILING_DIRECTORIES: dirname(top),
    GIT_OPTIONAL_LOCKS: "0",
    // A replacement could put a secret's content under a harmless name.
    GIT_NO_REPLACE_OBJECTS: "1",
    // A partial clone fetches missing objects through a program of its choice. An older git knows
    // only the second.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
    LC_ALL: "C",
    // Unlike `-c`, these can set a key that holds "=".
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], n) => [
        [`GIT_CONFIG_KEY_${n}`, key],
        [`GIT_CONFIG_VALUE_${n}`, value],
      ]),
    ),
  };
}

function run({ root, signal }: Project, env: NodeJS.ProcessEnv, args: string[], input = ""): Promise<Text> {
  const limits = { timeout: TIMEOUT_S * 1000, maxBuffer: MAX_TEXT_BYTES, killSignal: "SIGKILL" as const };
  return new Promise((resolve, reject) => {
    const options = { ...limits, cwd: root, env, signal, encoding: "buffer" as const };
    execFile("git", ["--no-pager", ...args], options, (error, stdout, stderr) => {
      const cut = error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      if (!error || cut) resolve({ text: decode(stdout), cut });
      else if (error.code === "ENOENT") reject(new Error("git is not installed."));
      else if (error.killed) reject(new Error(`git took more than ${TIMEOUT_S} seconds: ask for less.`));
      else if (typeof error.code !== "number")
        reject(new Error(`git was stopped (${error.signal ?? error.code}).`));
      else reject(new GitError(error.code, stderr.toString()));
    })
      // Git that fails may not read its input, and its own error says more.
      .stdin?.on("error", () => {})
      .end(input);
  });
}

function hasGit(folder: string): boolean {
  return existsSync(join(folder, ".git"));
}

/** An empty `.git` is a stray, and has no say in what is ignored. Any other is a repository's, even if damaged. */
export function hasRepo(folder: string): boolean {
  const path = join(folder, ".git");
  return hasGit(folder) && (!statSync(path).isDirectory() || readdirSync(path).length > 0);
}

export function findTop(folder: string, isTop = hasRepo): string | undefined {
  if (isTop(folder)) return folder;
  return dirname(folder) === folder ? undefined : findTop(dirname(folder), isTop);
}

/** Git has no switch that turns all filters off, so each one that is configured is emptied by name. */
async function withoutFilters(project: Project, top: string): Promise<Setting[]> {
  const { text, cut } = await run(project, environment(top, SETTINGS), [
    "config",
    "--list",
    "--name-only",
    "-z",
  ]);
  const keys = text.split("\0").filter((key) => key.startsWith("filter."));
  if (cut || keys.some((key) => key.includes("\uFFFD"))) {
    throw new Error("The repository's config has a filter that cannot be turned off, so git is not run.");
  }
  return keys.map((key) => [key, ""]);
}

export async function openRepo(project: Project): Promise<Repo> {
  // History is never taken from beyond a `.git`, even an empty one.
  const top = findTop(project.root, hasGit);
  if (!top) throw new Error("This project is not a git repository, so it has no history.");
  const env = environment(top, [...SETTINGS, ...(await withoutFilters(project, top))]);
  return { project, isSubfolder: top !== project.root, git: (...args) => run(project, env, args) };
}

/** The paths that a command lists, which must be one that compares no files and so starts no filter. */
export async function askAboutNames(project: Project, args: string[], input?: string): Promise<string[]> {
  const env = environment(findTop(project.root) ?? project.root, SETTINGS);
  try {
    const { text, cut } = await run(project, env, args, input);
    if (cut) throw new Error("There are too many to list: give a narrower path.");
    return text.split("\0").slice(0, -1);
  } catch (error) {
    // check-ignore exits with 1 when nothing matches.
    if (error instanceof GitError && error.status === 1) return [];
    throw new Error(
      `Nothing is read, as it is not known which files git ignores. ${(error as Error).message}`,
    );
  }
}

/** A pathspec for this very path, whatever wildcards or magic it seems to hold. */
export function literal(path: string): string {
  return `:(literal)${path}`;
}
