/** The project's own instructions to agents, read through the same fence as any other file. */

import { fence } from "./fence.ts";
import { fit } from "./page.ts";
import { readText, splitLines } from "./text.ts";
import { openProject } from "./tool.ts";

export async function projectInstructions(cwd: string): Promise<string> {
  for (const name of ["AGENTS.md", "CLAUDE.md"]) {
    try {
      const { root } = openProject(cwd);
      const lines = splitLines(readText(root, fence(root, name)).text);
      const shown = fit(lines);
      if (shown.length < lines.length)
        shown.push(`[For more, read_file ${name} with offset=${shown.length + 1}.]`);
      return shown.join("\n");
    } catch {
      // A file that is fenced off counts as absent.
    }
  }
  return "";
}
