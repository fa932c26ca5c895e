/** The agent's twelve tools. docs/tools.md describes them. */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { globFind, listDir, readFile, tree } from "./files.ts";
import { gitBlame, gitBranch, gitDiff, gitLog, gitShow, gitShowFile } from "./history.ts";
import { type SavePath, writeFile } from "./notes.ts";
import { grepSearch } from "./search.ts";

export { projectInstructions } from "./instructions.ts";

export function registerTools(pi: ExtensionAPI, savePath: SavePath): void {
  const fileTools = [readFile, grepSearch, globFind, listDir, tree];
  const gitTools = [gitLog, gitShow, gitBlame, gitDiff, gitBranch, gitShowFile];
  for (const tool of [...fileTools, ...gitTools]) pi.registerTool(tool);
  pi.registerTool(writeFile(savePath));
}
