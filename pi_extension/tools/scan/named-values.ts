/** Literal values that are given to a name such as password, secret or token. */

import { isPlaceholder, LINE_PREFIX, lineBefore, looksRandom, type Span } from "./span.ts";

// Finds the end of a name quickly. The two patterns below it then judge the name by its words.
const NAME_END =
  /(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth(?:orization)?|credentials?)(?:[_-]?(?:base|value|prod(?:uction)?|staging|dev|test|live|\d{1,2}))?(?![\w-])/gi;
/** Whatever these are given is a secret. */
const SECRET_NAME =
  /(?:password|passwd|passphrase|secret|(?:api|secret|access|private|signing|encryption|master|license|account|auth|app) ?key|(?:api|auth|access|refresh|bearer|bot|admin) ?token|(?:db|database|mysql|redis|smtp|mail|ftp|admin|root|user|auth|sip|ssh|require) ?(?:pass|pwd?))$/;
/** These have other meanings too, as a lexer's token has, so the value must look the part. */
const DOUBTFUL_NAME = /(?:token|(?:^| )(?:pass|pwd|auth|authorization|credentials?))$/;
/** Most keys are a map's or a cache's, so only a constant's name counts, with a generated value. */
const KEY_NAME = /[A-Z]_KEY$/;
const NAME_SUFFIX = /(?: ?(?:base|value|prod(?:uction)?|staging|dev|test|live|\d+))$/;

const QUOTE = String.raw`\\?["'\`]`;
const TYPE = String.raw`(?:\??:[ \t]*[\w&'.[\]<>| ]{1,40}?|[ \t]+string|\[\d*\])?`;
const NEXT_LINE = String.raw`\r?\n${LINE_PREFIX}[ \t]*`;

/** The ways in which a name is followed by its value. */
const GIVEN = new RegExp(
  [
    // A name beside a value, as in Kubernetes, .NET's settings and Terraform.
    String.raw`(?<pair>(?:${QUOTE})?,?[ \t]*(?:\{[^{}]{0,200}?default|(?:${NEXT_LINE})?(?:${QUOTE})?[Vv]alue(?:${QUOTE})?)[ \t]*[:=][ \t]*)`,
    // YAML's block scalar.
    String.raw`(?<block>:[ \t]*[|>][-+]?[ \t]*(?=\r?\n))`,
    // An XML element.
    String.raw`(?<element>(?:"|(?: \w+="[^"\n]*")*)>(?:<!\[CDATA\[)?(?=[^<\n]*(?:\]\]>)?</))`,
    // A string that is assigned or compared, perhaps on the next line.
    String.raw`(?:${QUOTE}\]?)?${TYPE}[ \t]*(?:[:?!=]?==?|=>|:)[ \t]*(?:\w*Str\(|\(?${NEXT_LINE})?(?=[bru]?${QUOTE})`,
    // The fallback for a variable that is not set.
    String.raw`(?<fallback>(?:${QUOTE}[\])]?)?[ \t]*(?:\|\||\?\?|or\b|,(?:[ \t]*default=)?)[ \t]*(?=${QUOTE}))`,
    String.raw`(?<assigned>(?:${QUOTE})?[ \t]*(?::-|[:?]?=|:)[ \t]*)`,
    // An option, or a directive as in a Dockerfile or in SQL.
    String.raw`(?<spaced>[ \t]+)`,
  ].join("|"),
  "y",
);
const QUOTED = /[bru]?(?:("""|''')([^]{1,2000}?)\1|(\\["'])(.{0,4000}?)\3|(["'`])((?:\\.|(?!\5)[^\\\n]){0,4000})\5)/dy;
const BLOCK = new RegExp(String.raw`\r?\n${LINE_PREFIX}([ \t]+)(\S.*)`, "dy");
const SCHEME = /^(?:Bearer|Basic|Token|Bot) +/i;
const STARTS_LINE = new RegExp(String.raw`^${LINE_PREFIX}(?<indent>[ \t]*)(?:[-#;] *)?["']?$`);
const READS_VARIABLE = /(?:env\w*(?:\.(?:get|fetch|setdefault))?|config|define|setProperty)(?:[([] *["']|\.)$/i;

const KEYWORD =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|required|optional|inherit|include|omit|same-origin|read|write|str|string|bytes|bool|boolean|int|number|any|unknown|object|never|void)$/i;
/** A label, a field's name or a message about the secret, such as "Wrong password" or "X-Api-Key". */
const ABOUT_SECRET = /pass(?:word|wd|phrase)|secret|token|key|auth|credential/i;
const LOCATION = /^(?:[a-z]+:\/\/|arn:|~?\.{0,2}\/[a-z._-]+(?:\/|$))/;
const EXPRESSION = /^[!&*@(]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*(?:[([<].*|[,;:)\]}]*)$/;

type Strength = "secret" | "doubtful" | "key";

function strengthOf(name: string): Strength | undefined {
  const words = name
    .replace(/(?<=[a-z\d])(?=[A-Z])|[_.-]+/g, " ")
    .toLowerCase()
    .replace(NAME_SUFFIX, "");
  if (SECRET_NAME.test(words)) return "secret";
  if (DOUBTFUL_NAME.test(words) || /[A-Z]_PASS$/.test(name)) return /^[A-Z]+_PASS$/.test(name) ? "secret" : "doubtful";
  return KEY_NAME.test(name) && !/PUBLI/.test(name) ? "key" : undefined;
}

function letters(text: string): string {
  return text.replace(/[\W_]/g, "").toLowerCase();
}

/** Whether a value only names the secret, or speaks of it. */
function isLabel(name: string, value: string): boolean {
  if (/\d/.test(value) && !value.includes(" ")) return false;
  if (value.includes(" ")) return ABOUT_SECRET.test(value) || /^\P{Ll}|[.:]$/u.test(value);
  if (letters(name).endsWith(letters(value))) return true;
  return ABOUT_SECRET.test(value) && (/^[A-Z]+(?:_[A-Z]+)+$/.test(value) || letters(value) === `x${letters(name)}`);
}

function isSecretValue(name: string, strength: Strength, value: string): boolean {
  if (isPlaceholder(value) || KEYWORD.test(value) || LOCATION.test(value)) return false;
  if (strength === "secret") return value.length >= 3 && !isLabel(name, value);
  if (/[\s\\()[\]{}<>|]/.test(value)) return false;
  if (strength === "key") return value.length >= 16 && looksRandom(value);
  return value.length >= 8 && (/\d/.test(value) || (value.length >= 20 && /^[A-Za-z]+$/.test(value) && !ABOUT_SECRET.test(value)));
}

function matchAt(regex: RegExp, text: string, at: number): RegExpExecArray | null {
  regex.lastIndex = at;
  return regex.exec(text);
}

function quotedValue(text: string, at: number): Span | undefined {
  const indices = matchAt(QUOTED, text, at)?.indices;
  return indices?.[2] ?? indices?.[4] ?? indices?.[6];
}

function* blockLines(text: string, at: number): Generator<Span> {
  let line = matchAt(BLOCK, text, at);
  const indent = line?.[1]?.length ?? 0;
  for (; line && (line[1] as string).length >= indent; line = matchAt(BLOCK, text, line.index + line[0].length))
    yield line.indices?.[2] as Span;
}

/**
 * The length of a value with no quotes, or 0. In a settings file that is a literal, but in code it is a
 * variable or a type, and only the shape of the line tells the two apart.
 */
function bareLength(before: string, name: string, sign: string, rest: string): number {
  const line = STARTS_LINE.exec(before)?.groups;
  const whole = rest.replace(/\s+(?:[#;]|\/\/).*|\s+$/, "");
  const word = /^(?:(?:Bearer|Basic|Token|Bot) +)?[^\s"'`]*/i.exec(rest)?.[0] ?? "";
  if (sign === ":-") return word.indexOf("}");
  if (sign === "=") {
    // In a URL's query, or a connection string.
    if (/[?&;]$/.test(before)) return word.search(/[&;#)<]|$/);
    const isVariable = name === name.toUpperCase() && !/[,(]$|^[A-Z_]+\)$/.test(word);
    if (isVariable || name.startsWith("--") || (line && !line.indent && !/[,(]/.test(word))) return word.length;
  }
  const isGenerated = /^(?:\w+ )?[\w+/=~-]{16,}$/.test(word) && looksRandom(word);
  if (isGenerated) return word.length;
  if (!line || /[,;({[]$|^[[{(|>&*!]|[ \t]=|[ \t]\|/.test(whole)) return 0;
  if (sign.trim() === ":") {
    const isType = /^[A-Z][A-Za-z]*(?:Str|String|Type|Token|Key|Auth|Credentials?)$|^[\w.]+[[(<]|^[a-z_]+\.[A-Za-z_.]+$/;
    return isType.test(whole) || (whole !== word && !/^\S*\d/.test(whole)) ? 0 : whole.length;
  }
  if (whole !== word || /^(?:self|this|cls)\./.test(name)) return 0;
  const isCode = line.indent ? EXPRESSION.test(word) && !/\d\d|^[^_.([]*\d[^_.([]*$/.test(word) : /^[\w.]+[([]|^[a-z_]+\.[A-Za-z_.]+$/.test(word);
  return isCode ? 0 : word.length;
}

function valuesOf(text: string, before: string, name: string, nameEnd: number): Span[] {
  const given = matchAt(GIVEN, text, nameEnd);
  if (!given) return [];
  const { pair, block, element, fallback, assigned, spaced } = given.groups ?? {};
  const at = nameEnd + given[0].length;
  const rest = /^.*/.exec(text.slice(at, at + 4000))?.[0] ?? "";
  if (block) return [...blockLines(text, at)];
  if (element) return before.endsWith("/") ? [] : [[at, at + rest.search(/\]\]>|<|$/)]];
  if (fallback && !READS_VARIABLE.test(before)) return [];
  if (spaced) {
    const isDirective = /^--|^requirepass$/.test(name) || /\bENV +$/.test(before);
    if (!isDirective && !(name === "PASSWORD" && rest.startsWith("'"))) return [];
  }
  const quoted = quotedValue(text, at);
  // A quote after a name that is itself inside a string, as in `"Password: "`, ends that string.
  const endsString = /^["'`]/.test(rest) && !/^\\?["'`]/.test(given[0]) && !pair && before.split(rest[0] as string).length % 2 === 0 && before.length < 300;
  if (quoted) return endsString ? [] : [quoted];
  if (spaced) return /^[^-]\S*[^A-Za-z\s_.,:`'")]/.test(rest) || !name.startsWith("--") ? [[at, at + rest.search(/[\s"'`]|$/)]] : [];
  const length = pair ? bareLength("", name, ":", rest) : assigned ? bareLength(before, name, assigned, rest) : 0;
  return length > 0 ? [[at, at + length]] : [];
}

export function* namedValues(text: string): Generator<Span> {
  for (const { 0: ending, index } of text.matchAll(NAME_END)) {
    const nameEnd = index + ending.length;
    let nameStart = index;
    while (index - nameStart < 100 && /[\w.-]/.test(text[nameStart - 1] ?? "")) nameStart--;
    // One dash is a diff's sign, or a list's.
    if (/^-[^-]/.test(text.slice(nameStart, nameStart + 2))) nameStart++;
    const name = text.slice(nameStart, nameEnd).replace(/^.*\benv\./, "");
    const strength = strengthOf(name);
    if (!strength) continue;
    for (const [start, end] of valuesOf(text, lineBefore(text, nameEnd - name.length), name, nameEnd)) {
      const value = text.slice(start, end);
      const from = SCHEME.exec(value)?.[0].length ?? 0;
      if (!isSecretValue(name, strength, value.slice(from).trim())) continue;
      for (const { 0: line, index } of value.slice(from).matchAll(/\S(?:.*\S)?/g))
        yield [start + from + index, start + from + index + line.length];
    }
  }
}
