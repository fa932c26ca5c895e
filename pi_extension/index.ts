/** All that the gateway adds to pi. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { hostTools } from "./tool-host.ts";
import { allTools, type Proposal, projectInstructions } from "./tools/index.ts";
import { registerTurns } from "./turns.ts";

/** The gateway answers only once the turn is no draft, so a draft cannot write. */
async function savePath(ctx: ExtensionContext, signal?: AbortSignal): Promise<string> {
  const path = await ctx.ui.input("orderwire:save-path", undefined, { signal });
  if (path === undefined) throw new Error("The caller went on speaking, so nothing was written.");
  return path;
}

async function approve(proposal: Proposal, ctx: ExtensionContext, signal?: AbortSignal): Promise<void> {
  const answer = await ctx.ui.input("orderwire:approve", JSON.stringify(proposal), { signal });
  if (answer !== "approved" || signal?.aborted)
    throw new Error("The caller refused this, so it was not done. Do not try it another way.");
}

export default function (pi: ExtensionAPI): void {
  // Of these, only those that `--tools` names exist. Three take the place of pi's own of the same name.
  const tools = allTools(savePath, approve);
  for (const tool of tools) pi.registerTool(tool);
  registerTurns(pi);
  hostTools(pi, tools);

  pi.on("before_agent_start", async (event, ctx) => {
    const instructions = await projectInstructions(ctx.cwd);
    if (instructions) event.systemPromptOptions.sections.project_instructions = instructions;
  });
}
