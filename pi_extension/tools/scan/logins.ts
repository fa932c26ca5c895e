/** Passwords that are known by their place beside a user's name: in a URL, in a command's options and in SQL. */

import { anyOf, isPlaceholder, looksRandom, type Span } from "./span.ts";

const LOGIN = new RegExp(
  anyOf(
    // People leave `@`, `#` and even `/` unescaped in a URL's password. A port is none, nor is the path in
    // `git@host:path`.
    /:\\?\/\\?\/(?![\w.-]+@[\w.-]+:[\w.~-]+\/)[^\s/:"'<>]{0,256}:(?!(?:\d+|\$[A-Z_]+)[/?])(?<url>[^\s"'`<>]{1,256}?)@(?![^\s"'`<>,;?]{0,256}?@)(?=[\w[${%/])/,
    // Go's address of a database, which has no scheme.
    /@(?:tcp|unix)\((?<=\w:(?<go>[^\s:"'`]{1,256})@\w+\()/,
    // A token in place of the user's name.
    /:\/\/(?<token>[\w.~+=%-]{20,256})@/,
    /curl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:"']{1,256}:(?<curl>[^\s"']{1,256})/,
    /mysql\w{0,20} [^\n]{0,200}?(?<= )-p["']?(?<mysql>[^\s"']{1,256})/,
    // In lower case, these words are prose too.
    /(?:IDENTIFIED|identified(?<=\b(?:user|grant) .{1,200})) (?:\w+ \w+ )?(?:BY|by) '(?<sql>[^'\n]{1,256})'/,
  ),
  "dg",
);
const EXAMPLE = /^(?:pass(?:word|wd)?|pwd?)$/i;

export function* logins(text: string): Generator<Span> {
  for (const { groups = {}, indices } of text.matchAll(LOGIN))
    for (const [place, value] of Object.entries(groups)) {
      if (!value || isPlaceholder(value) || EXAMPLE.test(value)) continue;
      if (place !== "token" || looksRandom(value)) yield indices?.groups?.[place] as Span;
    }
}
