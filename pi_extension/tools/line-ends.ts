/** A file that is written anew keeps its BOM and its line ends, neither of which the model is shown. */

const BOM = "\ufeff";

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function inStyleOf(old: string, text: string): string {
  const bom = old.startsWith(BOM) ? BOM : "";
  const ended = withoutBom(old).split("\n").slice(0, -1);
  if (ended.length === 0) return bom + withoutBom(text);
  const isMostlyCrlf = 2 * ended.filter((line) => line.endsWith("\r")).length >= ended.length;
  // Where a file mixes them, a line that stays keeps its own.
  const alike = Map.groupBy(ended.reverse(), (line) => line.replace(/\r$/, ""));
  const lines = withoutBom(text).split(/\r?\n/);
  const last = lines.pop();
  const styled = lines.map((line) => alike.get(line)?.pop() ?? (isMostlyCrlf ? `${line}\r` : line));
  return bom + [...styled, last].join("\n");
}
