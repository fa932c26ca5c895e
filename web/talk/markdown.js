/**
 * Lays out a reply, with the spoken sentence marked and the place where it was cut.
 * HTML in it stays text, and a link is shown with its address and leads nowhere.
 */

import { element, icon } from "../dom.js";
import { blocksOf } from "./blocks.js";
import { codeBlock } from "./code.js";

// The bounds keep a long line of stray marks from costing quadratic time.
const INLINE = new RegExp(
  [
    /(?<ticks>`{1,2})(?<code>[^`].{0,500}?)\k<ticks>/,
    /\*\*(?<strong>[^\s*](?:.{0,500}?\S)??)\*\*(?!\*)/,
    /(?<![\w*])\*(?<em>[^\s*](?:[^*]{0,500}?[^\s*])?)\*(?![\w*])/,
    /\[(?<label>[^\][]{1,300})\]\((?<address>[^\s()]{1,2000})\)/,
    /\\(?<escaped>[\\`*_|#[\]])/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gd",
);

/** Turns spans of one block into nodes. */
class Painter {
  /**
   * @param {string} reply
   * @param {Span | null} spoken
   * @param {number} cut Where the caller stopped hearing.
   * @param {boolean} holdsCut
   */
  constructor(reply, spoken, cut, holdsCut) {
    this.reply = reply;
    this.spoken = spoken ?? { start: 0, end: 0 };
    this.cut = cut;
    this.cutIsDue = holdsCut;
  }

  cutMark() {
    if (!this.cutIsDue) return null;
    this.cutIsDue = false;
    return element("span", "cut", icon("cut"), "interrupted");
  }

  /** @param {Span} span */
  text({ start, end }) {
    const { spoken, cut } = this;
    const inside = [spoken.start, spoken.end, cut].filter((at) => start < at && at < end);
    const edges = [...new Set([start, ...inside, end])].sort((one, other) => one - other);
    return edges.slice(1).flatMap((to, index) => {
      const [from, words] = [edges[index], this.reply.slice(edges[index], to)];
      const mark = from >= cut ? this.cutMark() : null;
      if (spoken.start <= from && from < spoken.end) return [mark, element("mark", "", words)];
      return [mark, from >= cut ? element("span", "unheard", words) : words];
    });
  }

  /**
   * @param {Span} span
   * @returns {import("../dom.js").Child[]}
   */
  inline({ start, end }) {
    /** @type {import("../dom.js").Child[]} */
    const nodes = [];
    let at = start;
    for (const found of this.reply.slice(start, end).matchAll(INLINE)) {
      const spanOf = (/** @type {string} */ name) => {
        const [from, to] = found.indices?.groups?.[name] ?? [0, 0];
        return { start: start + from, end: start + to };
      };
      const { code, strong, em, label } = found.groups ?? {};
      nodes.push(...this.text({ start: at, end: start + found.index }));
      if (code) nodes.push(element("code", "", ...this.text(spanOf("code"))));
      else if (strong) nodes.push(element("strong", "", ...this.inline(spanOf("strong"))));
      else if (em) nodes.push(element("em", "", ...this.inline(spanOf("em"))));
      else if (label) nodes.push(...this.inline(spanOf("label")), " (", ...this.text(spanOf("address")), ")");
      else nodes.push(...this.text(spanOf("escaped")));
      at = start + found.index + found[0].length;
    }
    return [...nodes, ...this.text({ start: at, end })];
  }

  /** @param {import("./blocks.js").Block} block */
  block(block) {
    if (block.kind === "rule") return element("div", "", this.cutMark(), element("hr", ""));
    if (block.kind === "code") return element("div", "", this.cutMark(), codeBlock(block.text, block.language));
    if (block.kind === "table") {
      const rows = block.rows.map((cells, index) =>
        element("tr", "", ...cells.map((cell) => element(index ? "td" : "th", "", ...this.inline(cell)))),
      );
      return element("div", { className: "table", tabIndex: 0 }, element("table", "", ...rows));
    }
    const words = block.lines.flatMap((line, index) => [index ? "\n" : "", ...this.inline(line)]);
    words.push(this.cutMark());
    if (block.kind !== "item") return element("p", block.kind, ...words);
    return element("p", `item depth-${block.depth}`, element("span", "marker", block.marker), element("span", "", ...words));
  }
}

/**
 * @param {string} reply
 * @param {Span | null} spoken
 * @param {number} cut Infinity when all of it was heard.
 * @returns {import("../dom.js").Part[]}
 */
export function replyParts(reply, spoken, cut) {
  const blocks = blocksOf(reply);
  const cutBlock = blocks.find(({ end }) => end > cut);
  return blocks.map((block) => {
    const { start, end } = block;
    const marked = spoken && spoken.start < end && start < spoken.end && block.kind !== "code" ? spoken : null;
    const shows = [start, reply.slice(start, end), marked, end > cut && cut];
    return [shows, () => new Painter(reply, marked, cut, block === cutBlock).block(block)];
  });
}
