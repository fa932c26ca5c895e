/** Which files' content may be shown. People have git ignore what must stay on their machine. */

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join } from "node:path";
import { checkName, checkPath, isWithin, offLimits } from "./paths.ts";
import { ignoredAmong } from "./ignored.ts";
import { isSecret } from "./secrets.ts";
import { decode, splitLines } from "./text.ts";
import type { Project } from "./tool.ts";

const DEPENDENCY =
  /(?:^|\/)(?:node_modules|bower_components|\.?venv|site-packages|__pypackages__|vendor|third_party|deps|Pods)\//;
const NOTE = /\.md$|(?:^|\/)notes(?:\/.*)?\.txt$/i;
const LOG = /\.log(?:\.[\d-]+)?$|(?:^|\/)logs?\/.*\.(?:txt|out|err|jsonl)$/i;

/** Ignored paths that the user allows. The list is outside every project, so no repository adds to it. */
const USERS_LIST = process.env.ORDERWIRE_READABLE_FILE ?? "";

/** The last part is not followed: a repository could make it a link to all of its files. */
function inRealFolder(path: string): string {
  return existsSync(dirname(path)) ? join(realpathSync.native(dirname(path)), basename(path)) : path;
}

function allowedByUser(): string[] {
  if (!existsSync(USERS_LIST)) return [];
  return splitLines(decode(readFileSync(USERS_LIST)))
    .map((line) => line.trim().replace(/^~(?=\/)/, homedir()))
    .filter(isAbsolute)
    .map(inRealFolder);
}

export function howToAllow(root: string, path: string): string {
  return `The user can allow it by adding the line ${join(root, path)} to ${USERS_LIST}.`;
}

/** Those of the files that are not shown because git ignores them. */
export function withheldAmong(project: Project, paths: string[]): Promise<Set<string>> {
  const allowed = allowedByUser();
  const isExempt = (path: string) =>
    [DEPENDENCY, NOTE, LOG].some((kind) => kind.test(path)) ||
    allowed.some((each) => isWithin(each, join(project.root, path)));
  const others = paths.filter((path) => !isExempt(path));
  return ignoredAmong(project, others);
}

async function admit(project: Project, path: string): Promise<string> {
  if ((await withheldAmong(project, [path])).size === 0) return path;
  throw new Error(
    `${path} is ignored by git, so it may be private and is not read. ${howToAllow(project.root, path)}`,
  );
}

/** As `checkPath`, for a file whose content is to be shown. */
export async function readableFile(project: Project, asked: string): Promise<string> {
  return admit(project, checkPath(project.root, asked));
}

/** As `checkName`, for a file whose content is to be shown. */
export async function readableName(project: Project, asked: string): Promise<string> {
  const path = checkName(project.root, asked);
  // What is a folder today, and so passed `checkName`, may have been a secret file in an earlier commit.
  if (isSecret(path)) throw offLimits(asked);
  return admit(project, path);
}

/** Whether the reading tools would show a file at this path, in which no link is left. It need not exist. */
export function isReadable(project: Project, path: string): Promise<boolean> {
  return readableName(project, path).then(
    () => true,
    () => false,
  );
}
