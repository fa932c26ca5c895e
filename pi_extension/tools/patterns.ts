/** Compiles the regular expressions and globs that models write. */

// POSIX, PCRE and Python spellings that JavaScript would reject, or silently read as something else.
const DIALECT: Record<string, string> = {
  "[:alnum:]": "A-Za-z0-9",
  "[:alpha:]": "A-Za-z",
  "[:blank:]": " \\t",
  "[:cntrl:]": "\\x00-\\x1f\\x7f",
  "[:digit:]": "0-9",
  "[:graph:]": "!-~",
  "[:lower:]": "a-z",
  "[:print:]": " -~",
  "[:punct:]": "!-/:-@\\[-`{-~",
  "[:space:]": "\\s",
  "[:upper:]": "A-Z",
  "[:word:]": "\\w",
  "[:xdigit:]": "0-9A-Fa-f",
  "\\<": "(?:\\b(?=\\w)|<)",
  "\\>": "(?:\\b(?<=\\w)|>)",
  "\\A": "^",
  "\\Z": "$",
  "\\z": "$",
  "(?P<": "(?<",
};

function compile(source: string, flags: string, what: string): RegExp {
  try {
    return new RegExp(source, flags);
  } catch (error) {
    throw new Error(`The pattern is not a valid ${what}: ${(error as Error).message.split(": ").at(-1)}.`);
  }
}

export function compileRegex(pattern: string, ignoreCase: boolean): RegExp {
  const [inlineFlags = ""] = /^\(\?[ims]+\)/.exec(pattern) ?? [];
  const source = pattern
    .slice(inlineFlags.length)
    .replace(/\\.|\[:\w+:\]|\(\?P</g, (word) => DIALECT[word] ?? word);
  // Unicode mode rejects needless escapes such as `\-`, so it is on only where it is needed.
  const flags = (ignoreCase || inlineFlags.includes("i") ? "i" : "") + (/\\p\{/i.test(source) ? "u" : "");
  return compile(source, flags, "regular expression");
}

/**
 * A test of a whole file that passes wherever `regex` matches one of its lines. There is none for a pattern
 * that could be misled by the neighbouring lines, or could run on through all of them.
 */
export function anyLine(regex: RegExp): RegExp | undefined {
  const seesFurther = /\(\?(?:<?!|[ims-])|\[\^|\\[WDP]|\\s\\S|\\S\\s|\|\\[ns]/.test(regex.source);
  return seesFurther ? undefined : new RegExp(regex, `${regex.flags}m`);
}

/** For each alternative of a pattern, a word that all of its matches hold. Undefined if one has none. */
export function requiredWords(regex: RegExp): string[] | undefined {
  // An escape, a class or a group may stand for anything, and a repeated character may be absent.
  let plain = regex.source.replace(/\\[pPu]\{[^}]*\}|\\k<[^>]*>|\\[xuc\d]\w*|\\.|\[(?:\\.|[^\]\\])*\]/g, " ");
  while (/\([^()]*\)/.test(plain)) plain = plain.replace(/\([^()]*\)/g, " ");
  const alternatives = plain.replace(/\w?(?:[*?]|\{[\d,]+\})/g, " ").split("|");
  const words = alternatives.map((each) => each.match(/\w{3,}/g)?.toSorted((a, b) => b.length - a.length)[0]);
  return words.every((word) => word !== undefined) ? words : undefined;
}

const WILDCARDS: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

function globSource(glob: string): string {
  return glob.replace(/\*\*\/?|\[[^\]]+\]|\{[^{}]*\}|\\?\W/g, (word) => {
    if (word.length > 2 && word.startsWith("{"))
      return `(?:${word.slice(1, -1).split(",").map(globSource).join("|")})`;
    // Brackets are a set of characters, or else part of a name, as in `pages/[id].tsx`.
    if (word.length > 2 && word.startsWith("["))
      return `(?:${word.replace("[!", "[^")}|${word.replace(/\W/g, "\\$&")})`;
    return WILDCARDS[word] ?? `\\${word.at(-1)}`;
  });
}

/** A glob with no slash matches a name at any depth. Case is ignored, as a caller cannot speak it. */
export function compileGlob(glob: string): RegExp {
  return compile(`${glob.includes("/") ? "^" : "(?:^|/)"}${globSource(glob)}$`, "i", "glob");
}
