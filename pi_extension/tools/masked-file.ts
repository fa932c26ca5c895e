/** Changes to a file of which the model has seen only the masked text. No mask ever reaches the disk. */

import { withoutBom } from "./line-ends.ts";
import { findSecrets, MASK } from "./mask.ts";

export interface Edit {
  oldText: string;
  newText: string;
}

// Unicode's two private planes, which no normalization touches.
const PRIVATE = /[\u{F0000}-\u{10FFFF}]/gu;
const FIRST_PRIVATE = 0xf0000;

export function refuseMask(text: string): void {
  if (text.includes(MASK))
    throw new Error(`${MASK} stands for a value that you may not see, so nothing was done. Leave it out.`);
}

/**
 * In `text`, each secret is one stand-in character. Edits are matched against that, or else "not found" and
 * "found twice" would spell a secret out.
 */
export class MaskedFile {
  readonly text: string;
  readonly #secrets = new Map<string, string>();

  /** `given` is all that the model sent, so that it cannot name a stand-in. */
  constructor(real: string, given: string) {
    const taken = new Set((real + given).match(PRIVATE));
    const standIns = new Map<string, string>();
    let next = FIRST_PRIVATE;
    let text = "";
    let from = 0;
    for (const [start, end] of findSecrets(real)) {
      const secret = real.slice(start, end);
      while (!standIns.has(secret)) {
        const standIn = String.fromCodePoint(next++);
        if (taken.has(standIn)) continue;
        standIns.set(secret, standIn);
        this.#secrets.set(standIn, secret);
      }
      text += real.slice(from, start) + standIns.get(secret);
      from = end;
    }
    this.text = text + real.slice(from);
  }

  /** The model's edit, as one of `text`. */
  edit({ oldText, newText }: Edit): Edit {
    if (!oldText.includes(MASK)) return { oldText, newText: this.#restored(oldText, newText) };
    const parts = oldText.replaceAll("\r\n", "\n").split(MASK).map(escaped);
    const pattern = parts.join(this.#anyMask());
    const [found, ...others] = this.text.replaceAll("\r\n", "\n").match(new RegExp(pattern, "gu")) ?? [];
    if (!found || others.length > 0)
      throw new Error("An oldText that holds a mask must match the file exactly, and in one place only.");
    return { oldText: found, newText: this.#inOrder(found, newText) ?? this.#restored(found, newText) };
  }

  /** The model's new content, as a successor of `text`. */
  rewrite(content: string): string {
    return this.#restored(withoutBom(this.text), content);
  }

  /** A successor of `text` as it goes on disk. */
  real(changed: string): string {
    const places: [number, number][] = [];
    let grown = 0;
    const real = changed.replace(PRIVATE, (standIn, at: number) => {
      const secret = this.#secrets.get(standIn);
      if (secret === undefined) return standIn;
      places.push([at + grown, at + grown + secret.length]);
      grown += secret.length - standIn.length;
      return secret;
    });
    // Under another name, a password would be plain text at the next reading.
    const masked = new Uint8Array(real.length);
    if (places.length > 0) for (const [start, end] of findSecrets(real)) masked.fill(1, start, end);
    if (places.some(([start, end]) => masked.subarray(start, end).includes(0)))
      throw new Error("That change would uncover a masked secret, so nothing was done.");
    return real;
  }

  /** Whether a line with a secret differs in a successor of `text`. */
  touchesSecret(changed: string): boolean {
    const secretLines = (text: string) => text.split("\n").filter((line) => this.#shown(line) !== line);
    return this.#secrets.size > 0 && secretLines(changed).join("\n") !== secretLines(this.text).join("\n");
  }

  /** A pattern for all that is shown as a mask. */
  #anyMask(): string {
    return `(?:[${[...this.#secrets.keys()].join("")}]|${escaped(MASK)})`;
  }

  #shown(text: string): string {
    return text.replace(PRIVATE, (standIn) => (this.#secrets.has(standIn) ? MASK : standIn));
  }

  /** Gives the one line of `old` that looks like a line, if there is just one. */
  #finder(old: string): (line: string) => string | undefined {
    const alike = Map.groupBy(new Set(old.split(/\r?\n/)), (line) => this.#shown(line));
    return (line) => (alike.get(line)?.length === 1 ? alike.get(line)?.[0] : undefined);
  }

  /**
   * `text` with the secrets of `old`, if it has as many masks. A line that is unchanged keeps its own,
   * wherever it has moved, and the other masks take the rest in order.
   */
  #inOrder(old: string, text: string): string | undefined {
    const find = this.#finder(old);
    const lines = text.split(/\r?\n/);
    const kept = new Set(lines.map(find));
    const changed = old.split("\n").filter((line) => !kept.has(line));
    const rest = changed.join("\n").match(new RegExp(this.#anyMask(), "gu")) ?? [];
    const masks = lines.flatMap((line) => (find(line) === undefined ? line.split(MASK).slice(1) : []));
    if (masks.length !== rest.length) return undefined;
    let next = 0;
    return lines.map((line) => find(line) ?? line.replaceAll(MASK, () => rest[next++] as string)).join("\n");
  }

  /** A line with a mask is taken from `old`, where exactly one line looks like it. */
  #restored(old: string, text: string): string {
    if (!text.includes(MASK)) return text;
    const find = this.#finder(old);
    return text.replace(/[^\r\n]+/g, (line) => {
      const kept = line.includes(MASK) ? find(line) : line;
      if (kept !== undefined) return kept;
      throw new Error(
        `${MASK} stands for a value that you may not see, and I cannot tell which, so nothing was done. ` +
          "Use edit, with as many masks in newText as in oldText.",
      );
    });
  }
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}
