/** Finds the blocks of a reply's Markdown. Each piece of text keeps its place in the reply. */

/**
 * @typedef {Span & (
 *   {kind: "paragraph" | "heading" | "quote", lines: Span[]} |
 *   {kind: "item", lines: Span[], marker: string, depth: number} |
 *   {kind: "code", text: string, language: string} |
 *   {kind: "table", rows: Span[][]} |
 *   {kind: "rule"}
 * )} Block
 * @typedef {Span & {text: string}} Line
 */

const FENCE = /^( *)(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)/;
const RULE = /^ {0,3}([-*_])( ?\1){2,}\s*$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[\s|:-]+$/;
const LEAD = /^( *)(#{1,6} +|> ?|[-*+] +|\d{1,9}[.)] +)?/;

/**
 * @param {Line} line
 * @returns {Span[]}
 */
function cellsOf({ text, start }) {
  const cells = Array.from(text.trimEnd().matchAll(/(?:\\.|[^|\\])+/g));
  return cells
    .filter((cell) => cell.index > 0 || cell[0].trim())
    .map((cell) => ({ start: start + cell.index, end: start + cell.index + cell[0].length }));
}

/**
 * @param {string} reply
 * @returns {Block[]}
 */
export function blocksOf(reply) {
  /** @type {Line[]} */
  const lines = [];
  for (const text of reply.split("\n")) {
    const start = (lines.at(-1)?.end ?? -1) + 1;
    lines.push({ text, start, end: start + text.length });
  }
  /** @type {Block[]} */
  const blocks = [];
  for (let at = 0; at < lines.length; at++) {
    const { text, start, end } = lines[at];
    const fence = FENCE.exec(text);
    if (fence) {
      // One that is still being written has no end yet.
      const [first, [, indent, marks, language]] = [at + 1, fence];
      const closes = new RegExp(`^\\s*${marks}${marks[0]}*\\s*$`);
      while (++at < lines.length && !closes.test(lines[at].text));
      const code = lines.slice(first, at).map((line) => line.text.replace(new RegExp(`^ {0,${indent.length}}`), ""));
      blocks.push({ kind: "code", text: code.join("\n"), language, start, end: lines[at]?.end ?? reply.length });
    } else if (RULE.test(text)) {
      blocks.push({ kind: "rule", start, end });
    } else if (text.includes("|") && TABLE_RULE.test(lines[at + 1]?.text ?? "")) {
      const rows = [cellsOf(lines[at++])];
      while (lines[at + 1]?.text.includes("|")) rows.push(cellsOf(lines[++at]));
      blocks.push({ kind: "table", rows, start, end: lines[at].end });
    } else if (text.trim()) {
      addProse(blocks, lines[at]);
    }
  }
  return blocks;
}

/**
 * @param {Block[]} blocks
 * @param {Line} line
 */
function addProse(blocks, { text, start, end }) {
  const [lead, indent, mark = ""] = LEAD.exec(text) ?? ["", ""];
  const words = { start: start + lead.length, end };
  const last = blocks.at(-1);
  const goesOn = last?.end === start - 1 && (!mark || (mark[0] === ">" && last.kind === "quote"));
  if (goesOn && "lines" in last && last.kind !== "heading") {
    last.lines.push(words);
    last.end = end;
  } else if (/^[-*+\d]/.test(mark)) {
    const marker = /\d/.test(mark) ? mark.trim() : "•";
    blocks.push({ kind: "item", lines: [words], marker, depth: Math.min(3, Math.ceil(indent.length / 3)), start, end });
  } else {
    blocks.push({ kind: !mark ? "paragraph" : mark[0] === "#" ? "heading" : "quote", lines: [words], start, end });
  }
}
