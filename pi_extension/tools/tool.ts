/** What the eleven reading tools share: the project they look at, and paged output. */

import { realpathSync } from "node:fs";
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Static, type TObject, type TProperties, Type } from "typebox";
import { maskLines } from "./mask.ts";
import { page } from "./page.ts";

export interface Project {
  /** The project's folder, with no symlink in it. */
  root: string;
  /** Aborted when the turn is withdrawn or interrupted. */
  signal?: AbortSignal;
}

export function openProject(cwd: string, signal?: AbortSignal): Project {
  return { root: realpathSync.native(cwd), signal };
}

export function result(text: string) {
  return { content: [{ type: "text" as const, text }], details: undefined };
}

export function readingTool<Parameters extends TProperties>(
  name: string,
  description: string,
  parameters: Parameters,
  read: (project: Project, args: Static<TObject<Parameters>>) => Promise<string[]>,
): ToolDefinition {
  const offset = Type.Optional(Type.Integer({ description: "First line of the output to show" }));
  return {
    name,
    label: name,
    description,
    parameters: Type.Object({ ...parameters, offset }),
    async execute(_id, validated, signal, _onUpdate, ctx) {
      const args = validated as Static<TObject<Parameters>> & { offset?: number };
      const lines = await read(openProject(ctx.cwd, signal), args);
      return result(page(maskLines(lines), Math.max(1, args.offset ?? 1)));
    },
  };
}

export function optionalText(description: string) {
  return Type.Optional(Type.String({ description }));
}
