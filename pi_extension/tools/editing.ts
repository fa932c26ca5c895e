/** pi's own edit, write and shell tools, each of which does only what has been approved. */

import { isUtf8 } from "node:buffer";
import {
  accessSync,
  constants,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionContext,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { inStyleOf } from "./line-ends.ts";
import { MaskedFile, refuseMask } from "./masked-file.ts";
import { maskedShell } from "./masked-tools.ts";
import { isReadable } from "./readable.ts";
import { createFile, NotWritten, replaceFile, reported } from "./saving.ts";
import { MAX_TEXT_BYTES, MAX_TEXT_MB } from "./text.ts";
import { openProject, type Project } from "./tool.ts";

/** The gateway's `Proposal`. */
export type Proposal =
  | {
      kind: "edit" | "write";
      path: string;
      before: string | null;
      after: string;
      hidden: boolean;
      touches_secret: boolean;
    }
  | { kind: "command"; command: string; timeout_s?: number };

/** Rejects unless the caller approves. */
export type Approve = (proposal: Proposal, ctx: ExtensionContext, signal?: AbortSignal) => Promise<void>;

interface Target {
  asked: string;
  /** With every symlink followed. */
  path: string;
  /** Null if the file is new. */
  text: string | null;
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

async function inspect(project: Project, asked: string): Promise<Target> {
  const path = landing(asked);
  if (!path.isWellFormed() || /\p{Cc}/u.test(path)) throw new Error("A path cannot hold control characters.");
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new Error(`${asked} is not a regular file.`);
  if (stats && stats.size > MAX_TEXT_BYTES) throw new Error(`${asked} is larger than ${MAX_TEXT_MB} MB.`);
  // A rename would replace a read-only file too.
  if (stats) accessSync(path, constants.W_OK);
  const bytes = stats && readFileSync(path);
  // No diff could show what becomes of such bytes. UTF-16 can be valid UTF-8, but has zeros.
  if (bytes && (!isUtf8(bytes) || bytes.includes(0)))
    throw new Error(`${asked} is not UTF-8 text, so a change would damage it.`);
  return { asked, path, text: bytes?.toString() ?? null, hidden: !(await isReadable(project, path)) };
}

function isUnchanged({ asked, path, text }: Target): boolean {
  if (landing(asked) !== path) return false;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || text === null) return !stats && text === null;
  const bytes = Buffer.from(text);
  return stats.isFile() && stats.size === bytes.length && bytes.equals(readFileSync(path));
}

export function editingTools(approve: Approve): ToolDefinition[] {
  /** Asked only once pi has worked out the whole new text, so that its loose matching holds no surprise. */
  async function change(
    kind: "edit" | "write",
    target: Target,
    masked: MaskedFile,
    text: string,
    ctx: ExtensionContext,
    signal?: AbortSignal,
  ): Promise<void> {
    const { path, text: before, hidden } = target;
    const after = masked.real(text.toWellFormed());
    const touches_secret = masked.touchesSecret(text);
    await approve({ kind, path, before, after, hidden, touches_secret }, ctx, signal);
    reported("change", ctx, () => {
      if (!isUnchanged(target)) throw new NotWritten("the file changed in the meantime");
      if (before === null) createFile(path, after);
      else replaceFile(path, after);
    });
  }

  const edit = createEditToolDefinition(".");
  edit.execute = async (id, args, signal, onUpdate, ctx) => {
    let target: Target | undefined;
    let masked: MaskedFile;
    let isProposed = false;
    // pi works out which file is meant, and reads the edits only after that.
    const edits = args.edits.map((each) => ({
      oldText: each.oldText.toWellFormed(),
      newText: each.newText.toWellFormed(),
    }));
    const operations = {
      access: async (path: string) => accessSync(path, constants.R_OK | constants.W_OK),
      async readFile(path: string) {
        target = await inspect(openProject(ctx.cwd, signal), path);
        masked = new MaskedFile(target.text ?? "", JSON.stringify(edits));
        for (const each of edits) Object.assign(each, masked.edit(each));
        return Buffer.from(masked.text);
      },
      writeFile(_path: string, text: string) {
        isProposed = true;
        return change("edit", target as Target, masked, text, ctx, signal);
      },
    };
    try {
      const tool = createEditToolDefinition(".", { operations });
      const { content } = await tool.execute(id, { path: args.path, edits }, signal, onUpdate, ctx);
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
      async writeFile(path: string, text: string) {
        const target = await inspect(openProject(ctx.cwd, signal), path);
        // Whether a line with a mask is found would tell what the file holds.
        if (target.hidden) refuseMask(text);
        const masked = new MaskedFile(target.text ?? "", text);
        const after = target.text ? inStyleOf(masked.text, masked.rewrite(text)) : masked.rewrite(text);
        return change("write", target, masked, after, ctx, signal);
      },
    };
    return createWriteToolDefinition(".", { operations }).execute(id, args, signal, onUpdate, ctx);
  };

  const bash = createBashToolDefinition(".", { exposeSessionEnvironment: false, operations: maskedShell() });
  const run = bash.execute;
  bash.execute = async (id, { command: asked, timeout }, signal, _onUpdate, ctx) => {
    const command = asked.toWellFormed();
    refuseMask(command);
    await approve({ kind: "command", command, timeout_s: timeout }, ctx, signal);
    return run(id, { command, timeout }, signal, undefined, ctx);
  };

  return [edit, write, bash].map((tool) => ({ ...tool, executionMode: "sequential" }) as ToolDefinition);
}
