/** What the listing and search tools see: the files on disk, less secrets and what git ignores. */

import { type Dirent, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { startBudget } from "./budget.ts";
import { checkPath, offLimitsTest } from "./paths.ts";
import { ignoredBelow } from "./ignored.ts";
import type { Skipped } from "./skipped.ts";
import type { Project } from "./tool.ts";

const MAX_ENTRIES = 500_000;
const IGNORED_WITHOUT_GIT = /(?:^|\/)(?:node_modules|\.venv|__pycache__)$/;

export interface Entry {
  /** Relative to the project. */
  path: string;
  name: string;
  /** 1 for what is directly in the folder that was walked. */
  depth: number;
  kind: "file" | "folder" | "other";
}

export interface Walk {
  /** By name, each folder before its contents. */
  entries: Entry[];
  /** A line for the model, if the walk ended early. */
  notes: string[];
  skipped: Skipped;
}

type IsIgnored = (path: string) => boolean;

function prefixOf(folder: string): string {
  return folder === "." ? "" : `${folder}/`;
}

async function ignoredIn(project: Project, folder: string): Promise<IsIgnored> {
  const ignored = await ignoredBelow(project, folder);
  return (path) => ignored?.has(path) ?? IGNORED_WITHOUT_GIT.test(path);
}

function listed(root: string, folder: string): Dirent[] {
  try {
    return readdirSync(join(root, folder), { withFileTypes: true });
  } catch (error) {
    throw new Error(`${folder} cannot be listed (${(error as NodeJS.ErrnoException).code}).`);
  }
}

function isAllowed(root: string, path: string): boolean {
  try {
    return Boolean(checkPath(root, path));
  } catch {
    return false;
  }
}

/** Walks a folder that has passed `checkPath`. Symlinks that pass it too are listed, but never followed. */
export async function walk(project: Project, start: string, maxDepth = Infinity): Promise<Walk> {
  const { root } = project;
  if (!statSync(join(root, start)).isDirectory()) throw new Error(`${start} is not a folder: use read_file.`);
  const hasTime = startBudget(project.signal);
  const entries: Entry[] = [];
  const skipped: Skipped = { ignored: [], secret: 0, unreadable: 0 };
  const isOffLimits = offLimitsTest(root);
  let isComplete = true;

  async function visit(folder: string, depth: number, inherited?: IsIgnored): Promise<void> {
    let children: Dirent[];
    let isIgnored: IsIgnored;
    try {
      children = listed(root, folder);
      // A submodule or a nested repository has ignore rules of its own, and is skipped if it is damaged.
      const isRepo = children.some(({ name }) => name === ".git");
      isIgnored = inherited && !isRepo ? inherited : await ignoredIn(project, folder);
    } catch (error) {
      if (!inherited) throw error;
      skipped.unreadable++;
      return;
    }
    for (const child of children) {
      if (entries.length === MAX_ENTRIES) return;
      const { name } = child;
      const path = prefixOf(folder) + name;
      const spelled = child.isDirectory() ? `${path}/` : path;
      if (name === ".git") continue;
      if (isOffLimits(spelled) || (child.isSymbolicLink() && !isAllowed(root, path))) {
        skipped.secret++;
        continue;
      }
      if (isIgnored(path)) {
        skipped.ignored.push(spelled);
        continue;
      }
      const kind = child.isFile() ? "file" : child.isDirectory() ? "folder" : "other";
      entries.push({ path, name, depth, kind });
      if (kind !== "folder" || depth === maxDepth) continue;
      if (await hasTime()) await visit(path, depth + 1, isIgnored);
      else isComplete = false;
    }
  }

  await visit(start, 1);
  const sawAll = isComplete && entries.length < MAX_ENTRIES;
  return {
    entries,
    skipped,
    notes: sawAll ? [] : ["[There are too many files to go through. Give a narrower path.]"],
  };
}
