/** Puts `mask` between the tools and the model. */

import { StringDecoder } from "node:string_decoder";
import { stripVTControlCharacters } from "node:util";
import {
  type BashOperations,
  createLocalBashOperations,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { mask } from "./mask.ts";

const MAX_HELD_CHARS = 2 ** 20;

/**
 * The tool, with its result and its errors masked, and no partial results. A tool that cuts or searches a
 * text must also mask it first.
 */
export function maskedTool(tool: ToolDefinition): ToolDefinition {
  return {
    ...tool,
    async execute(id, args, signal, _onUpdate, ctx) {
      // If masking cannot work, this throws before the tool has done anything.
      mask("");
      const done = await tool.execute(id, args, signal, undefined, ctx).catch((error: Error) => {
        throw new Error(mask(error.message));
      });
      const content = done.content.map((part) =>
        part.type === "text" ? { ...part, text: mask(part.text) } : part,
      );
      return { ...done, content };
    },
  };
}

/** pi's shell, with the output masked before pi cuts it to size and keeps the whole in a file. */
export function maskedShell(): BashOperations {
  const shell = createLocalBashOperations();
  return {
    async exec(command, cwd, options) {
      const decoder = new StringDecoder();
      let held = "";
      function pass(length: number): void {
        // Colour codes, and the zeros of UTF-16, would break a secret up.
        const plain = stripVTControlCharacters(held.slice(0, length)).replaceAll("\0", "");
        options.onData(Buffer.from(mask(plain)));
        held = held.slice(length);
      }
      function onData(data: Buffer): void {
        held += decoder.write(data);
        if (held.length > MAX_HELD_CHARS)
          pass(held.lastIndexOf("\n") + 1 || held.lastIndexOf(" ") + 1 || held.length);
      }
      try {
        return await shell.exec(command, cwd, { ...options, onData });
      } finally {
        held += decoder.end();
        pass(held.length);
      }
    },
  };
}
