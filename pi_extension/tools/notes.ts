/** The one tool that writes: new notes, inside the save path. */

import { lstatSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import type { ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { checkName, isWithin } from "./paths.ts";
import { refuseMask } from "./masked-file.ts";
import { createFile, NotWritten, reported } from "./saving.ts";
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
    const folder = checkName(root, savePath);
    if (!isDotPath(folder) && !/^[~$]/.test(folder)) return folder;
  } catch {
    // The error of `checkName` would put the blame on the note's path.
  }
  throw new Error(
    `The save path "${savePath}" cannot hold notes: it must be a plain folder inside the project.`,
  );
}

function notePath(root: string, folder: string, asked: string): string {
  const named = checkName(root, asked);
  const path = dirname(named) === "." ? join(folder, named) : named;
  const name = fold(basename(path));
  if (!isWithin(folder, dirname(path))) throw new Error(`Notes go in ${folder}: give just a file name.`);
  if (isDotPath(path)) throw new Error("No part of a note's path may start with a dot.");
  if (!/\.(?:md|txt)$/.test(name)) throw new Error("A note's name must end in .md or .txt.");
  if (INSTRUCTION_FILE.test(name))
    throw new Error(`Agents take ${basename(path)} as instructions: choose another name.`);
  return path;
}

/** A symlink could lead out of the project. */
function checkFolder(root: string, folder: string): void {
  if (folder === ".") return;
  checkFolder(root, dirname(folder));
  if (lstatSync(join(root, folder), { throwIfNoEntry: false })?.isDirectory() === false)
    throw new NotWritten("its folder is a symlink or a file");
}

/** Under the first free name. What is already there may be an older note, a symlink or a hard link. */
function create(root: string, path: string, content: string): string {
  checkFolder(root, dirname(path));
  const extension = extname(path);
  for (let copy = 1; ; copy++) {
    const fresh = copy === 1 ? path : `${path.slice(0, -extension.length)}-${copy}${extension}`;
    if (lstatSync(join(root, fresh), { throwIfNoEntry: false })) continue;
    try {
      createFile(join(root, fresh), content);
      return fresh;
    } catch (error) {
      // Another chat took the name just now.
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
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
      refuseMask(args.content);
      const saved = reported("note", ctx, () => create(root, path, args.content));
      ctx.ui.setStatus("orderwire:note-saved", saved.toWellFormed());
      return result(
        saved === path ? `Saved ${saved}.` : `${path} already exists and was kept. Saved ${saved} instead.`,
      );
    },
  };
}
