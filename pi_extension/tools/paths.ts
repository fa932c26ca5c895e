/** Holds paths inside the project and away from its secrets. `root` is the project's real path. */

import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { privatePaths } from "./private.ts";
import { isSecret } from "./secrets.ts";

const MAX_PATH_CHARS = 1024;

export function offLimits(asked: string): Error {
  return new Error(`${asked} is off limits: secrets and git's internals are never shown.`);
}

function admit(root: string, absolute: string, asked: string): string {
  const path = relative(root, absolute);
  if (path === ".." || path.startsWith("../")) throw new Error(`${asked} is outside the project.`);
  const isFolder = existsSync(absolute) && statSync(absolute).isDirectory();
  if (isSecret(isFolder ? `${path}/` : path)) throw offLimits(asked);
  if (privatePaths()(absolute))
    throw new Error(
      `${asked || "."} is off limits: Orderwire's and the agents' own folders are never shown.`,
    );
  return path || ".";
}

/** Gives a quick test of many paths, for what `checkName` would refuse. A folder's path ends in a slash. */
export function offLimitsTest(root: string): (path: string) => boolean {
  const isPrivate = privatePaths();
  return (path) => isSecret(path) || isPrivate(resolve(root, path.endsWith("/") ? path : dirname(path)));
}

/** The path relative to the project, judged by its spelling alone: it need not exist today. */
export function checkName(root: string, asked: string): string {
  if (asked.length > MAX_PATH_CHARS) throw new Error("The path is too long.");
  if (/\p{Cc}/u.test(asked)) throw new Error("A path cannot hold control characters.");
  return admit(root, resolve(root, asked), asked);
}

/** The path relative to the project of what is on disk, with every symlink followed. */
export function checkPath(root: string, asked: string): string {
  const path = checkName(root, asked);
  let real: string;
  try {
    real = realpathSync.native(join(root, path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const missing = code === "ENOENT" || code === "ENOTDIR";
    throw new Error(missing ? `${asked} does not exist.` : `${asked} cannot be opened (${code}).`);
  }
  return admit(root, real, asked);
}

/** Whether `path` is `folder` or lies below it. Both are relative to the project. */
export function isWithin(folder: string, path: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}
