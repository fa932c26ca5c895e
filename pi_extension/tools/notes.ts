/** The one tool that writes: new notes, inside the save path. */

import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { fenceName, isWithin } from "./fence.ts";
import { fold } from "./secrets.ts";
import { openProject, result } from "./tool.ts";

/** Gives the save path once the turn is no longer a draft, and rejects if the draft is withdrawn. */
export type SavePath = (ctx: ExtensionContext, signal?: AbortSignal) => Promise<string>;

const MAX_NOTE_BYTES = 2 ** 20;

// Coding agents obey these files, so a note under such a name would give orders to one that has a shell.
const INSTRUCTION_FILE =
  /^(?:agents?|claude|codex|conventions|crush|gemini|qwen|skill|(?:append_)?system|warp|copilot-instructions|.*\.(?:instructions|prompt|agent))(?:\..*)?\.(?:md|txt)$/;

function isDotPath(path: string): boolean {
  return fold(path)
    .split("/")
    .some((name) => name.startsWith("."));
}

function saveFolder(root: string, savePath: string): string {
  try {
    const folder = fenceName(root, savePath);
    if (!isDotPath(folder)) return folder;
  } catch {
    // The fence's own words would put the blame on the note's path.
  }
  throw new Error(
    `The save path "${savePath}" cannot hold notes: it must be a plain folder inside the project.`,
  );
}

function notePath(root: string, folder: string, asked: string): string {
  const named = fenceName(root, asked);
  const path = dirname(named) === "." ? join(folder, named) : named;
  const name = fold(basename(path));
  if (!isWithin(folder, dirname(path))) throw new Error(`Notes go in ${folder}: give just a file name.`);
  if (isDotPath(path)) throw new Error("No part of a note's path may start with a dot.");
  if (!/\.(?:md|txt)$/.test(name)) throw new Error("A note's name must end in .md or .txt.");
  if (INSTRUCTION_FILE.test(name))
    throw new Error(`Agents take ${basename(path)} as instructions: choose another name.`);
  return path;
}

/** One level at a time, as a recursive mkdir would follow a symlink. */
function makeFolder(root: string, folder: string): void {
  if (folder === ".") return;
  makeFolder(root, dirname(folder));
  const stats = lstatSync(join(root, folder), { throwIfNoEntry: false });
  if (!stats) mkdirSync(join(root, folder));
  else if (!stats.isDirectory())
    throw new Error(`${folder} is a symlink or a file, so no note can be saved in it.`);
}

/** Creating exclusively never opens what is already there, be it an older note, a symlink or a hard link. */
function create(root: string, path: string, content: string): string {
  const extension = extname(path);
  for (let copy = 1; ; copy++) {
    const fresh = copy === 1 ? path : `${path.slice(0, -extension.length)}-${copy}${extension}`;
    try {
      writeFileSync(join(root, fresh), content, { flag: "wx" });
      return fresh;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== "EEXIST") throw new Error(`${fresh} cannot be written (${code}).`);
    }
  }
}

const PARAMETERS = Type.Object({
  path: Type.String({ description: "A file name that ends in .md or .txt" }),
  content: Type.String(),
});

export function writeFile(savePath: SavePath): ToolDefinition<typeof PARAMETERS> {
  return {
    name: "write_file",
    label: "write_file",
    description: "Save a new note in the project's notes folder. It cannot change any existing file.",
    parameters: PARAMETERS,
    async execute(_id, args, signal, _onUpdate, ctx) {
      const { root } = openProject(ctx.cwd);
      const folder = saveFolder(root, await savePath(ctx, signal));
      signal?.throwIfAborted();
      const path = notePath(root, folder, args.path);
      if (Buffer.byteLength(args.content) > MAX_NOTE_BYTES) throw new Error("A note can hold 1 MB at most.");
      makeFolder(root, dirname(path));
      const saved = create(root, path, args.content);
      return result(
        saved === path ? `Saved ${saved}.` : `${path} already exists and was kept. Saved ${saved} instead.`,
      );
    },
  };
}
