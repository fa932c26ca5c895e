/** The project's own instructions to agents, read with the same checks as any other file. */

import { mask } from "./mask.ts";
import { fit } from "./page.ts";
import { readableFile } from "./readable.ts";
import { readText, splitLines } from "./text.ts";
import { openProject } from "./tool.ts";

export async function projectInstructions(cwd: string): Promise<string> {
  for (const name of ["AGENTS.md", "CLAUDE.md"]) {
    try {
      const project = openProject(cwd);
      const lines = splitLines(mask(readText(project.root, await readableFile(project, name)).text));
      const shown = fit(lines);
      if (shown.length < lines.length)
        shown.push(`[For more, read_file ${name} with offset=${shown.length + 1}.]`);
      return shown.join("\n");
    } catch {
      // A file that is off limits counts as absent.
    }
  }
  return "";
}
