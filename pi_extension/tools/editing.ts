/** pi's own edit, write and shell tools, each of which does only what has been approved. */

import {
  accessSync,
  constants,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionContext,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { fenceName } from "./fence.ts";
import { MAX_TEXT_BYTES, MAX_TEXT_MB } from "./text.ts";
import { openProject } from "./tool.ts";

/** The gateway's `Proposal`. */
export type Proposal =
  | { kind: "edit" | "write"; path: string; before: string | null; after: string; hidden: boolean }
  | { kind: "command"; command: string; timeout_s?: number };

/** Rejects unless the caller approves. */
export type Approve = (proposal: Proposal, ctx: ExtensionContext, signal?: AbortSignal) => Promise<void>;

interface Target {
  asked: string;
  /** With every symlink followed. */
  path: string;
  bytes?: Buffer;
  hidden: boolean;
}

/** Where a write would land, even through a link to something that does not exist yet. */
function landing(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const folder = landing(dirname(path));
    const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? landing(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
}

function isHidden(cwd: string, path: string): boolean {
  try {
    return !fenceName(openProject(cwd).root, path);
  } catch {
    return true;
  }
}

function inspect(cwd: string, asked: string): Target {
  const path = landing(asked);
  if (!path.isWellFormed() || /\p{Cc}/u.test(path)) throw new Error("A path cannot hold control characters.");
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new Error(`${asked} is not a regular file.`);
  if (stats && stats.size > MAX_TEXT_BYTES) throw new Error(`${asked} is larger than ${MAX_TEXT_MB} MB.`);
  return { asked, path, bytes: stats && readFileSync(path), hidden: isHidden(cwd, path) };
}

function isSame(a: Target, b: Target): boolean {
  return a.path === b.path && (a.bytes && b.bytes ? a.bytes.equals(b.bytes) : a.bytes === b.bytes);
}

export function editingTools(approve: Approve): ToolDefinition[] {
  /** Asked only once pi has worked out the whole new text, so that its loose matching holds no surprise. */
  async function change(
    kind: "edit" | "write",
    target: Target,
    text: string,
    ctx: ExtensionContext,
    signal?: AbortSignal,
  ): Promise<void> {
    const { path, bytes, hidden } = target;
    const after = text.toWellFormed();
    await approve({ kind, path, before: bytes?.toString() ?? null, after, hidden }, ctx, signal);
    if (!isSame(target, inspect(ctx.cwd, target.asked)))
      throw new Error("The file changed while the caller was being asked, so nothing was written.");
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, after, { flag: bytes ? "w" : "wx" });
  }

  const edit = createEditToolDefinition(".");
  edit.execute = async (id, args, signal, onUpdate, ctx) => {
    let target: Target | undefined;
    let isProposed = false;
    const operations = {
      access: async (path: string) => accessSync(path, constants.R_OK | constants.W_OK),
      async readFile(path: string) {
        target = inspect(ctx.cwd, path);
        if (!target.bytes?.equals(Buffer.from(target.bytes.toString())))
          throw new Error(`${args.path} is not UTF-8 text, so an edit would damage it.`);
        return target.bytes;
      },
      writeFile(_path: string, text: string) {
        isProposed = true;
        return change("edit", target as Target, text, ctx, signal);
      },
    };
    try {
      const tool = createEditToolDefinition(".", { operations });
      const { content } = await tool.execute(id, args, signal, onUpdate, ctx);
      return { content, details: undefined };
    } catch (error) {
      // "Not found" and "found twice" would let the model read a secret, a letter at a time and unasked.
      throw target?.hidden && !isProposed ? new Error(`The edit does not apply to ${args.path}.`) : error;
    }
  };

  const write = createWriteToolDefinition(".");
  write.execute = (id, args, signal, onUpdate, ctx) => {
    const operations = {
      mkdir: async () => {},
      writeFile: (path: string, text: string) => change("write", inspect(ctx.cwd, path), text, ctx, signal),
    };
    return createWriteToolDefinition(".", { operations }).execute(id, args, signal, onUpdate, ctx);
  };

  const bash = createBashToolDefinition(".", { exposeSessionEnvironment: false });
  const run = bash.execute;
  bash.execute = async (id, { command: asked, timeout }, signal, _onUpdate, ctx) => {
    const command = asked.toWellFormed();
    await approve({ kind: "command", command, timeout_s: timeout }, ctx, signal);
    return run(id, { command, timeout }, signal, undefined, ctx);
  };

  return [edit, write, bash].map((tool) => ({ ...tool, executionMode: "sequential" }) as ToolDefinition);
}
