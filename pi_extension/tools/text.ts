/** Text from files and from git, in bounded memory. */

import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";

export const MAX_TEXT_MB = 8;
export const MAX_TEXT_BYTES = MAX_TEXT_MB * 2 ** 20;
// As much as git looks at to tell binary from text.
const SNIFF_BYTES = 8000;
const UTF16_MARKS: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

export interface Text {
  text: string;
  /** There was more than MAX_TEXT_BYTES. */
  cut: boolean;
}

/** UTF-8, unless a byte order mark says UTF-16. The mark is no part of the text. */
export function decode(bytes: Buffer): string {
  return new TextDecoder(UTF16_MARKS[bytes.toString("hex", 0, 2)] ?? "utf-8").decode(bytes);
}

export function isBinary(text: string): boolean {
  const nul = text.indexOf("\0");
  return nul >= 0 && nul < SNIFF_BYTES;
}

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The lines to show, the last of which says so if the text was cut. */
export function shownLines({ text, cut }: Text): string[] {
  const lines = splitLines(text);
  if (cut) lines.push(`[Only the first ${MAX_TEXT_MB} MB can be read.]`);
  return lines;
}

let scratch: Buffer | undefined;

function checkIsRegular(file: number, path: string): void {
  const stats = fstatSync(file);
  if (stats.isDirectory()) throw new Error(`${path} is a folder: use list_dir.`);
  if (!stats.isFile()) throw new Error(`${path} is not a regular file.`);
}

/** Reads a file at a path that has passed `checkPath`. System calls are most of a search's time. */
export function readText(root: string, path: string, isKnownRegular = false): Text {
  // Without O_NONBLOCK, opening a FIFO waits for a writer.
  const file = openSync(`${root}/${path}`, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    if (!isKnownRegular) checkIsRegular(file, path);
    scratch ??= Buffer.allocUnsafe(MAX_TEXT_BYTES + 1);
    let size = readSync(file, scratch, 0, SNIFF_BYTES, 0);
    const start = decode(scratch.subarray(0, size));
    if (isBinary(start)) throw new Error(`${path} is a binary file of ${fstatSync(file).size} bytes.`);
    if (size < SNIFF_BYTES) return { text: start, cut: false };
    size += readSync(file, scratch, size, scratch.length - size, size);
    return { text: decode(scratch.subarray(0, Math.min(size, MAX_TEXT_BYTES))), cut: size > MAX_TEXT_BYTES };
  } finally {
    closeSync(file);
  }
}
