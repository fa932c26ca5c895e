/** The agent's tools. docs/tools.md describes them. */

import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Approve, editingTools } from "./editing.ts";
import { globFind, listDir, readFile, tree } from "./files.ts";
import { gitBlame, gitBranch, gitDiff, gitLog, gitShow, gitShowFile } from "./history.ts";
import { maskedTool } from "./masked-tools.ts";
import { type SavePath, writeFile } from "./notes.ts";
import { grepSearch } from "./search.ts";

export type { Proposal } from "./editing.ts";
export { projectInstructions } from "./instructions.ts";

export function allTools(savePath: SavePath, approve: Approve): ToolDefinition[] {
  const fileTools = [readFile, grepSearch, globFind, listDir, tree];
  const gitTools = [gitLog, gitShow, gitBlame, gitDiff, gitBranch, gitShowFile];
  const writingTools = [writeFile(savePath) as ToolDefinition, ...editingTools(approve)];
  return [...fileTools, ...gitTools, ...writingTools].map(maskedTool);
}
