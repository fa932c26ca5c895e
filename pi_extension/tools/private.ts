/** Orderwire's own folders and the agents' logins, which no tool reads even when they lie in the project. */

import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { fold } from "./secrets.ts";

// A state folder can be anywhere, and can be another gateway's, so it is known by what it holds.
const STATE_FILE = "orderwire.db";

function listedPaths(): Set<string> {
  const listed = process.env.ORDERWIRE_PRIVATE_PATHS;
  if (!listed) throw new Error("These tools work only in a pi that Orderwire started.");
  const paths = JSON.parse(listed) as string[];
  return new Set(paths.map((path) => fold(existsSync(path) ? realpathSync.native(path) : path)));
}

/** Gives a test of absolute paths for being or lying in such a folder. It remembers, so use it briefly. */
export function privatePaths(): (path: string) => boolean {
  const listed = listedPaths();
  const known = new Map<string, boolean>();
  return function isPrivate(path): boolean {
    const answer =
      known.get(path) ??
      (listed.has(fold(path)) ||
        existsSync(join(path, STATE_FILE)) ||
        (dirname(path) !== path && isPrivate(dirname(path))));
    known.set(path, answer);
    return answer;
  };
}
