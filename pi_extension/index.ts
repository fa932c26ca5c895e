/** All that the gateway adds to pi. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { projectInstructions, registerTools } from "./tools/index.ts";
import { registerTurns } from "./turns.ts";

/** The gateway answers only once the turn is no draft, so a draft cannot write. */
async function savePath(ctx: ExtensionContext, signal?: AbortSignal): Promise<string> {
  const path = await ctx.ui.input("orderwire:save-path", undefined, { signal });
  if (path === undefined) throw new Error("The caller went on speaking, so nothing was written.");
  return path;
}

export default function (pi: ExtensionAPI): void {
  registerTools(pi, savePath);
  registerTurns(pi);

  pi.on("before_agent_start", async (event, ctx) => {
    const instructions = await projectInstructions(ctx.cwd);
    if (instructions) event.systemPromptOptions.sections.project_instructions = instructions;
  });
}
