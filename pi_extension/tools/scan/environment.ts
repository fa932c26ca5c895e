/** The provider keys in pi's own environment, which a command can print with no name beside them. */

import type { Span } from "./span.ts";

// A shorter value may be a stand-in for a server that wants no key, and an ordinary word.
const MIN_CHARS = 20;

const KEYS = Object.entries(process.env)
  .filter(([name]) => /(?:API_KEY|ACCESS_KEY|TOKEN|SECRET|PASSWORD)$/.test(name))
  .map(([, value = ""]) => value)
  .filter((value) => value.length >= MIN_CHARS && !/\s/.test(value));

export function* environmentKeys(text: string): Generator<Span> {
  for (const key of KEYS)
    for (let at = text.indexOf(key); at >= 0; at = text.indexOf(key, at + key.length))
      yield [at, at + key.length];
}
