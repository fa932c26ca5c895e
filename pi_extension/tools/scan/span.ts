/** What the scanners share. */

export const MASK = "[masked secret]";

/** Where a secret lies in a text. The end is exclusive. */
export type Span = [start: number, end: number];

/** What a diff, a search or a numbered listing puts before a line of a file. */
export const LINE_PREFIX = String.raw`(?:@@ [^@\n]{1,40} @@ |[^\s:]{1,200}(?::(?:\d+:)?|-\d+-)|[ \t]*\d+[\t→:-])?[-+<>]?`;

export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"));
}

/** `regex` must be sticky. */
export function matchAt(regex: RegExp, text: string, at: number): RegExpExecArray | null {
  regex.lastIndex = at;
  return regex.exec(text);
}

/** Whether a word has digits among its letters, as generated keys do and names seldom do. */
export function looksRandom(word: string): boolean {
  return /\d[A-Za-z]/.test(word) && /[A-Za-z]\d/.test(word);
}

const WORDS = /[A-Z]?[a-z]{2,}|(?<![A-Za-z\d])[A-Z]{3,}(?![A-Za-z])/g;
const MIN_GENERATED_CHARS = 8;
// The rest of a name may be digits and abbreviations.
const MIN_SHARE_OF_WORDS = 0.7;

/** Four consonants in a row need an "h" or an "s" among them, as in "passphrase". */
function isPronounceable(word: string): boolean {
  return word.length >= 3 && /[aeiouy]/i.test(word) && !/[^aeiouyhs]{4}/i.test(word);
}

/** Whether a value was drawn at random, where a name is made of words. It needs no digit. */
export function looksGenerated(value: string): boolean {
  const chars = value.replace(/[_./:${}()-]/g, "").length;
  if (chars < MIN_GENERATED_CHARS || /[^!-~]/.test(value) || !/[A-Za-z]/.test(value)) return false;
  if (/\d[A-Za-z].*\d[A-Za-z]/.test(value)) return true;
  return (value.match(WORDS) ?? []).filter(isPronounceable).join("").length < MIN_SHARE_OF_WORDS * chars;
}

const PLACEHOLDER = anyOf(
  // A variable or a template's field, or the first word of one.
  /^\$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d|\(.*\)|[{(][\w./]*)$|^[$#{]\{.*\}$|^\{[\w.[\]!:()]*\}|%\(\w+\)s|^%(?:\w|\w+%)$/,
  // Left for the reader to fill in.
  /^<.*>$|^\[.*\]$|\.\.\.$|…|^(?:[Yy]our|YOUR)[-_ ]|placeholder$|^(.)\1*$|^[\W_]{0,5}$/,
  // Text is masked more than once on its way.
  /\[masked/,
);
// A generated value can hold these by chance.
const OPENS_FIELD = /[$#]\{|\$\(|\{[{%]|<%/;

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value) || (OPENS_FIELD.test(value) && !looksGenerated(value));
}

/**
 * Gives a finder of the runs of at least `minLength` ASCII characters of one class. It looks at the end of
 * each possible run first and so skips most of a text, which a regular expression does not.
 */
export function longWords(character: RegExp, minLength: number): (text: string) => Span[] {
  const table = new Uint8Array(2 ** 16);
  for (let code = 0; code < 128; code++) table[code] = Number(character.test(String.fromCharCode(code)));
  return (text) => {
    const words: Span[] = [];
    for (let from = 0; from + minLength <= text.length;) {
      let start = from + minLength;
      while (start > from && table[text.charCodeAt(start - 1)]) start--;
      if (start > from) from = start;
      else {
        let end = from + minLength;
        while (end < text.length && table[text.charCodeAt(end)]) end++;
        words.push([start, end]);
        from = end + 1;
      }
    }
    return words;
  };
}

/** Up to `at`. It looks back only so far, as a minified file is one line. */
export function lineBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - 300), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}
