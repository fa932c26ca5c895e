/** Puts a file on disk whole or not at all, and tells the gateway when it was not. */

import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  closeSync,
  fchmodSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { constants } from "node:os";
import { basename, dirname, join } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Its message is for the caller, and completes the sentence "It was not written, because". */
export class NotWritten extends Error {}

/** Even the old content could not be put back, so the copy of it must stay. */
class Damaged extends NotWritten {}

// By the system's words, which `cp` prints too. Node has none for a quota, only the number.
const CAUSES: [RegExp, string][] = [
  [new RegExp(`no space left|quota|EDQUOT|error -${constants.errno.EDQUOT}\\b`, "i"), "the disk is full"],
  [/read-only file system/i, "the disk is read-only"],
  [/permission denied|not permitted/i, "I have no permission to write there"],
];

/** Runs `write`. If it fails, the caller is told why, whatever the model makes of the error. */
export function reported<T>(what: "note" | "change", ctx: ExtensionContext, write: () => T): T {
  try {
    return write();
  } catch (error) {
    const { message } = error as Error;
    const known = error instanceof NotWritten ? message : CAUSES.find(([signs]) => signs.test(message))?.[1];
    ctx.ui.setStatus(`orderwire:${what}-failed`, known ?? "the file could not be written");
    throw new Error(known ? `It was not written, because ${known}.` : `It was not written: ${message}`);
  }
}

/** Makes a new file and its folders. It never opens what is already there, but fails with EEXIST. */
export function createFile(path: string, text: string): void {
  inFolder(dirname(path), () =>
    withSpare(path, (spare) => {
      writeFileSync(spare, text, { flush: true });
      // Claims the name. A hard link would do it in one step, but not every file system has those.
      closeSync(openSync(path, "wx"));
      try {
        renameSync(spare, path);
      } catch (error) {
        rmSync(path);
        throw error;
      }
    }),
  );
}

/** Keeps the file's mode, owner, attributes and other names. `path` has every symlink followed. */
export function replaceFile(path: string, text: string): void {
  withSpare(path, (spare) => {
    // Node cannot copy access lists or extended attributes.
    execFileSync("cp", ["-a", path, spare], { cwd: "/", env: { PATH: process.env.PATH }, stdio: "pipe" });
    const [file, copy] = [statSync(path), statSync(spare)];
    if (file.nlink === 1 && file.uid === copy.uid && file.gid === copy.gid && file.dev === copy.dev) {
      overwrite(spare, Buffer.from(text), file.mode);
      renameSync(spare, path);
    } else {
      overwriteOrRestore(path, Buffer.from(text), file.mode, spare);
    }
  });
}

/** For a file that a rename would part from its other names, its owner or its mount. */
function overwriteOrRestore(path: string, bytes: Buffer, mode: number, backup: string): void {
  const old = readFileSync(backup);
  try {
    // On most disks only growing needs room, so a full one is met before any old byte is touched.
    appendFileSync(path, bytes.subarray(old.length));
    overwrite(path, bytes, mode);
  } catch (error) {
    try {
      if (statSync(path).size > old.length) truncateSync(path, old.length);
      if (!old.equals(readFileSync(path))) overwrite(path, old, mode);
    } catch {
      throw new Damaged(
        "the disk failed midway. The file is damaged, and its old text is in a hidden folder beside it",
      );
    }
    throw error;
  }
}

/** It shortens the file last, so that the old content keeps its room on the disk until then. */
function overwrite(path: string, bytes: Buffer, mode: number): void {
  const file = openSync(path, "r+");
  try {
    writeFileSync(file, bytes);
    ftruncateSync(file, bytes.length);
    // Writing clears the set-user and set-group bits.
    if (fstatSync(file).mode !== mode) fchmodSync(file, mode);
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** A place on the same disk. It has the file's name, so a secret that a crash leaves there stays one. */
function withSpare(path: string, use: (spare: string) => void): void {
  const folder = mkdtempSync(join(dirname(path), ".orderwire-"));
  let isNeeded = false;
  try {
    use(join(folder, basename(path)));
  } catch (error) {
    isNeeded = error instanceof Damaged;
    throw error;
  } finally {
    if (!isNeeded) rmSync(folder, { recursive: true, force: true });
  }
}

/** Makes the folders that are missing, and takes them away again if `write` fails. */
function inFolder(folder: string, write: () => void): void {
  if (lstatSync(folder, { throwIfNoEntry: false })) {
    write();
    return;
  }
  inFolder(dirname(folder), () => {
    mkdirSync(folder);
    try {
      write();
    } catch (error) {
      rmdirSync(folder);
      throw error;
    }
  });
}
