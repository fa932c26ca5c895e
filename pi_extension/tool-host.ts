/** Runs the tools for another agent, with no model of pi's. Each answer goes out as a notification. */

import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionToolContext,
  ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { projectInstructions } from "./tools/index.ts";

interface Ask {
  id: string;
  name: string;
  arguments: object;
}

function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.toWellFormed() : value;
}

export function hostTools(pi: ExtensionAPI, tools: ToolDefinition[]): void {
  let running = new AbortController();
  const active = () => tools.filter(({ name }) => pi.getActiveTools().includes(name));

  function serve(command: string, answer: (ask: Ask, ctx: ExtensionCommandContext) => Promise<object>): void {
    pi.registerCommand(command, {
      handler: async (json, ctx) => {
        const ask = JSON.parse(json) as Ask;
        const reply = await answer(ask, ctx).catch((error: Error) => ({
          content: [{ type: "text", text: error.message }],
          is_error: true,
        }));
        ctx.ui.notify(JSON.stringify({ id: ask.id, ...reply }, wellFormed));
      },
    });
  }

  serve("orderwire-offer", async (_ask, ctx) => ({
    tools: active().map(({ name, description, parameters }) => ({ name, description, parameters })),
    instructions: await projectInstructions(ctx.cwd),
  }));

  serve("orderwire-use", async (ask, ctx) => {
    const tool = active().find(({ name }) => name === ask.name);
    if (!tool) throw new Error(`There is no tool named ${ask.name}.`);
    const context = ctx as unknown as ExtensionToolContext;
    const done = await tool.execute(ask.id, ask.arguments, running.signal, undefined, context);
    return { content: done.content, is_error: Boolean(done.isError) };
  });

  serve("orderwire-stop", async () => {
    running.abort();
    running = new AbortController();
    return {};
  });
}
