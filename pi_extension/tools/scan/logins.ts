/** Passwords that are known by their place beside a user's name: in a URL, in a command's options and in SQL. */

import { anyOf, isPlaceholder, looksRandom, type Span } from "./span.ts";

const LOGIN = new RegExp(
  anyOf(
    // People leave `@`, `#` and even `/` unescaped in a URL's password. Digits before a slash are a port.
    /:\\?\/\\?\/[^\s/:"'<>]{0,256}:(?!\d+\/)(?<url>[^\s"'`<>]{1,256}?)@(?![^\s"'`<>,;?]{0,256}@)(?=[\w[${%/])/,
    // A token in place of the user's name.
    /:\/\/(?<token>[\w.~+=%-]{20,256})@/,
    /curl [^\n]{0,200}?(?:-u|--user) ["']?[^\s:"']{1,256}:(?<curl>[^\s"']{1,256})/,
    /mysql\w* [^\n]{0,200}?(?<= )-p["']?(?<mysql>[^\s"']{1,256})/,
    /IDENTIFIED (?:WITH \w+ )?BY '(?<sql>[^'\n]{1,256})'/,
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
