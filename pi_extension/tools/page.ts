/** Caps what the model is given at once, and tells it how to get the rest. */

const MAX_PAGE_CHARS = 20_000;
const MAX_PAGE_LINES = 500;
const MAX_LINE_CHARS = 2000;

function clip(line: string): string {
  if (line.length <= MAX_LINE_CHARS) return line;
  // Half a surrogate pair makes some providers reject the whole request.
  const start = line.slice(0, MAX_LINE_CHARS).toWellFormed();
  return `${start} [${line.length - MAX_LINE_CHARS} more characters]`;
}

/** As many lines as fit, from the line numbered `offset`. The first is 1. */
export function fit(lines: string[], offset = 1): string[] {
  let chars = 0;
  return lines
    .slice(offset - 1, offset - 1 + MAX_PAGE_LINES)
    .map(clip)
    .filter((line) => (chars += line.length + 1) <= MAX_PAGE_CHARS);
}

export function page(lines: string[], offset: number): string {
  if (lines.length === 0) return "(empty)";
  if (offset > lines.length) throw new Error(`The offset is past the end: there are ${lines.length} lines.`);
  const shown = fit(lines, offset);
  const next = offset + shown.length;
  if (next <= lines.length) {
    shown.push(`[Lines ${offset}-${next - 1} of ${lines.length}. For more, call again with offset=${next}.]`);
  }
  return shown.join("\n");
}
