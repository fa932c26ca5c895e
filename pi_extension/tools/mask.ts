/** Hides secrets by their content. All text on its way to a model passes through `mask`. */

import { environmentKeys } from "./scan/environment.ts";
import { keyShapes } from "./scan/key-shapes.ts";
import { logins } from "./scan/logins.ts";
import { namedValues } from "./scan/named-values.ts";
import { privateKeys } from "./scan/private-keys.ts";
import { MASK, type Span } from "./scan/span.ts";

export { MASK, type Span };

const SCANNERS = [keyShapes, privateKeys, logins, namedValues, environmentKeys];

/** In order, and apart from each other. None holds a line break, so masked text keeps its line numbers. */
export function findSecrets(text: string): Span[] {
  const found = SCANNERS.flatMap((scan) => [...scan(text)]);
  const spans: Span[] = [];
  for (const [start, end] of found.sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else spans.push([start, end]);
  }
  return spans;
}

/** Mask a text whole, before it is cut or searched: a part of a secret may not look like one. */
export function mask(text: string): string {
  let [masked, at] = ["", 0];
  for (const [start, end] of findSecrets(text)) {
    masked += text.slice(at, start) + MASK;
    at = end;
  }
  return masked + text.slice(at);
}

export function maskLines(lines: string[]): string[] {
  return lines.length > 0 ? mask(lines.join("\n")).split("\n") : [];
}
