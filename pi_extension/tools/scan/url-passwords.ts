/** What stands before the `@` of a URL: a password, or a token in place of the user's name. */

import { isPlaceholder, looksRandom, type Span } from "./span.ts";

// People leave `@`, `#` and even `/` unescaped in passwords. Digits before a slash are a port.
const USER_INFO =
  /:\\?\/\\?\/(?:[^\s/:"'<>]{0,256}:(?!\d+\/)([^\s"'`<>]{1,256}?)@(?![^\s/"'`<>,;]*@)|([\w.~+=%-]{20,256})@)(?=[\w[${%/])/dg;
const EXAMPLE = /^(?:pass(?:word|wd)?|pwd?)$/i;

export function* urlPasswords(text: string): Generator<Span> {
  for (const { 1: password, 2: user, indices } of text.matchAll(USER_INFO)) {
    if (password && !isPlaceholder(password) && !EXAMPLE.test(password)) yield indices?.[1] as Span;
    if (user && looksRandom(user)) yield indices?.[2] as Span;
  }
}
