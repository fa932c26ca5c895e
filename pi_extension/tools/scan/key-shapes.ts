/** Keys that their issuer gave a known shape. Most rules are secretlint's. */

import { createRequire } from "node:module";
import { anyOf, longWords, looksRandom, type Span } from "./span.ts";

type Scanner = { file(source: { content: string; filePath: string; ext: string }): void };

interface Rule {
  meta: { id: string };
  create(context: object, options: object): Scanner;
}

// The first lets a comment in the file turn the rules off. The others have scanners of their own here, which
// keep the host of a URL readable, and know a key that is encrypted or cut short.
const UNUSED_RULES = /-(?:filter-comments|basicauth|database-connection-string|privatekey)$/;

const OTHER_SHAPES = new RegExp(
  String.raw`(?<![A-Za-z\d])(?:${
    anyOf(
      // Google.
      /AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{30,}/,
      // Model providers, whose keys change in length.
      /(?:sk|xai|pplx)-[\w-]{32,}/,
      // A signed JSON Web Token.
      /(?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}/,
      // A webhook of Discord's.
      /(?<=\/api\/webhooks\/)\d{17,20}\/[\w-]{60,}/,
      // PyPI, Stripe's webhooks, DigitalOcean and age.
      /pypi-AgE[\w-]{50,}|whsec_[\w+/=]{24,}|do[opr]_v1_[\da-f]{64}|AGE-SECRET-KEY-1[A-Z\d]{58}/,
    ).source
  })`,
  "g",
);

// No key is shorter. The rules get only these words, as they are slow on a whole text.
const candidates = longWords(/[\w+/=.:-]/, 20);
// Nor is any made of words in lower case, as most long words in code are.
const COULD_BE_KEY = /[A-Z\d]/;

/**
 * Runs the rules without secretlint's own runner, which is asynchronous and indexes every line. They are
 * loaded at first use, from where the gateway installed them. If that fails, so does the tool.
 */
function loadRules(): (content: string) => Span[] {
  let rules: Rule[];
  try {
    const require = createRequire(`${process.env.ORDERWIRE_PACKAGES}/`);
    ({ rules } = require("@secretlint/secretlint-rule-preset-recommend"));
  } catch (cause) {
    throw new Error("The rules that mask secrets could not be loaded: run `orderwire setup`.", { cause });
  }
  let found: Span[] = [];
  const context = {
    createTranslator: () => () => "",
    report: ({ range }: { range: Span }) => found.push(range),
  };
  const scanners = rules
    .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
    .map((rule) => rule.create(context, { enableIDScanRule: true }));
  return (content) => {
    found = [];
    if (content) for (const scanner of scanners) scanner.file({ content, filePath: "text", ext: "" });
    return found;
  };
}

let runRules: ReturnType<typeof loadRules> | undefined;

export function* keyShapes(text: string): Generator<Span> {
  runRules ??= loadRules();
  const words = candidates(text)
    .map(([index, end]) => ({ word: text.slice(index, end), index }))
    .filter(({ word }) => COULD_BE_KEY.test(word));
  // In an escaped string, the `n` of `\n` is no part of the word that follows.
  const content = words
    .map(({ word, index }) => (text[index - 1] === "\\" ? ` ${word.slice(1)}` : word))
    .join("\n");
  const others = [...content.matchAll(OTHER_SHAPES)]
    .filter(([key]) => looksRandom(key))
    .map(({ 0: key, index }): Span => [index, index + key.length]);
  const found = [...runRules(content), ...others].sort(([a], [b]) => b - a);

  let wordStart = 0;
  for (const { word, index } of words) {
    const wordEnd = wordStart + word.length;
    while ((found.at(-1)?.[0] ?? Infinity) < wordEnd) {
      const [start] = found.pop() as Span;
      // To the word's end, as some rules report a range that stops short of the key's.
      yield [index + start - wordStart, index + word.replace(/[.:]$/, "").length];
    }
    wordStart = wordEnd + 1;
  }
}
