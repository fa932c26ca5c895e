/** The tools that read and list files. */

import { Type } from "typebox";
import { boundedMatch } from "./budget.ts";
import { checkName, checkPath } from "./paths.ts";
import { compileGlob } from "./patterns.ts";
import { readableFile } from "./readable.ts";
import { skippedNote } from "./skipped.ts";
import { readText, shownLines } from "./text.ts";
import { optionalText, type Project, readingTool } from "./tool.ts";
import { type Entry, walk } from "./walk.ts";

const DEFAULT_DEPTH = 2;

const FOLDER = optionalText("Default: the project's top folder");

function slash({ kind }: Entry): string {
  return kind === "folder" ? "/" : "";
}

async function outline(project: Project, path: string | undefined, depth: number): Promise<string[]> {
  const { entries, notes } = await walk(project, checkPath(project.root, path ?? ""), depth);
  return notes.concat(entries.map((entry) => "  ".repeat(entry.depth - 1) + entry.name + slash(entry)));
}

export const readFile = readingTool(
  "read_file",
  "Read a text file. Paths are relative to the project.",
  { path: Type.String() },
  async (project, { path }) => shownLines(readText(project.root, await readableFile(project, path))),
);

export const listDir = readingTool("list_dir", "List a folder.", { path: FOLDER }, (project, { path }) =>
  outline(project, path, 1),
);

export const tree = readingTool(
  "tree",
  "Outline a folder and the folders in it.",
  {
    path: FOLDER,
    depth: Type.Optional(Type.Integer({ description: `Levels to show (default ${DEFAULT_DEPTH})` })),
  },
  (project, { path, depth }) => outline(project, path, Math.max(depth || DEFAULT_DEPTH, 1)),
);

export const globFind = readingTool(
  "glob_find",
  "Find files and folders by name.",
  { pattern: Type.String({ description: "A glob, such as *.py (at any depth) or src/**/*.{ts,tsx}" }) },
  async (project, { pattern }) => {
    const regex = compileGlob(checkName(project.root, pattern));
    const { entries, notes, skipped } = await walk(project, ".");
    const found = boundedMatch(() => entries.filter(({ path }) => regex.test(path)));
    return notes.concat(
      skippedNote(skipped),
      found.length > 0 ? found.map((entry) => entry.path + slash(entry)) : "No files match.",
    );
  },
);
