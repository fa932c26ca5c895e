/** Finds the literal that follows a name, in code, settings and commands of any language. */

import { anyOf, LINE_PREFIX, lineBefore, looksRandom, matchAt, type Span } from "./span.ts";

const MAX_VALUE_CHARS = 4000;

const QUOTE = String.raw`(?:\\?["'\`])`;
const TYPE = String.raw`(?:\??:[ \t]*[\w&'.[\]<>| ]{1,40}?|[ \t]+string|\[\d*\])?`;
const NEXT_LINE = String.raw`(?:\r?\n${LINE_PREFIX}[ \t]*)`;

/** What can stand between a name and its value. */
const LINK = new RegExp(
  [
    // A name beside a value, as in Kubernetes, .NET's settings and Terraform.
    String.raw`(?<pair>${QUOTE}?,?[ \t]*(?:\{[^{}]{0,200}?default|${NEXT_LINE}?${QUOTE}?[Vv]alue${QUOTE}?)[ \t]*[:=][ \t]*)`,
    // YAML's block scalar.
    String.raw`(?<block>:[ \t]*[|>][-+]?[ \t]*(?=\r?\n))`,
    // An XML element.
    String.raw`(?<element>(?:"|(?: \w+="[^"\n]*")*)>(?:<!\[CDATA\[)?(?=[^<\n]{0,${MAX_VALUE_CHARS}}</))`,
    // A string that is assigned or compared, perhaps on the next line.
    String.raw`(?:${QUOTE}\]?)?${TYPE}[ \t]*(?:[:?!=]?==?|=>|:)[ \t]*(?:\w*Str\(|\[|\(?${NEXT_LINE})?(?=[bru]?${QUOTE})`,
    // A user's name and a password, as a pair.
    String.raw`(?<=auth) ?= ?\w*\((?:"[^"\n]*"|'[^'\n]*'), ?(?=${QUOTE})`,
    // A setter.
    String.raw`(?<=\bset\w+)\((?=${QUOTE})`,
    // What stands in for a variable that is not set.
    String.raw`(?<fallback>(?:${QUOTE}[\])]?)?[ \t]*(?:\|\||\?\?|or\b|,(?:[ \t]*default=)?)[ \t]*(?=${QUOTE}))`,
    String.raw`(?<sign>${QUOTE}?[ \t]*(?::-|[:?]?=|:)[ \t]*)`,
    // An option, or a directive as in a Dockerfile or in SQL.
    String.raw`(?<space>[ \t]+)`,
  ].join("|"),
  "y",
);
const QUOTED =
  /[bru]?(?:("""|''')([^]{1,2000}?)\1|(\\["'])(.{0,4000}?)\3|(["'`])((?:\\.|(?!\5)[^\\\n]){0,4000})\5)/dy;
const BLOCK_LINE = new RegExp(String.raw`\r?\n${LINE_PREFIX}([ \t]+)(\S.*)`, "dy");
const LINE_START = new RegExp(String.raw`^${LINE_PREFIX}(?<indent>[ \t]*)(?:[-#;] *)?["']?$`);
const WORD = /^(?:(?:Bearer|Basic|Token|Bot) +)?[^\s"'`]*/i;
const READS_VARIABLE =
  /(?:env\w*(?:\.(?:get|fetch|setdefault))?|config|define|setProperty)(?:[([] *["']|\.)$/i;

/** Code, wherever it stands. */
const CODE = anyOf(
  // An argument, a statement, or the start of a longer value.
  /[,;({[]$|^[[{(|<>&*!]|[ \t][=|]/,
  // A call, a subscript or an attribute.
  /^[\w.]+[([<].*[)\]>]:?$|^[a-z_]\w*(?:\??\.[A-Za-z_]\w*)+(?<!\d)$/,
  // A type.
  /^(?:[A-Z]\w*)?(?:Str|String|Byte|Type|Token|Key|Auth|Credential)s?$/,
);

function quotedValue(text: string, at: number): Span | undefined {
  const indices = matchAt(QUOTED, text, at)?.indices;
  return indices?.[2] ?? indices?.[4] ?? indices?.[6];
}

function blockLines(text: string, at: number, before: string): Span[] {
  const lines: Span[] = [];
  const nameIndent = LINE_START.exec(before)?.groups?.indent;
  if (nameIndent === undefined) return lines;
  for (let line; (line = matchAt(BLOCK_LINE, text, at)); at += line[0].length) {
    if ((line[1] as string).length <= nameIndent.length + (before.endsWith("- ") ? 2 : 0)) break;
    lines.push(line.indices?.[2] as Span);
  }
  return lines;
}

/**
 * The value at the start of `rest`, which has no quotes. In a settings file that is a literal, but in code it
 * is a variable or a type, and only the shape of the line tells the two apart.
 */
function bareValue(before: string, name: string, sign: string, rest: string): string | undefined {
  const line = LINE_START.exec(before)?.groups;
  const word = WORD.exec(rest)?.[0] ?? "";
  if (word.startsWith("<")) return undefined;
  // The shell's `${NAME:-default}`.
  if (sign === ":-") return word.split("}")[0];
  if (sign === "=") {
    // A URL's query, or a connection string.
    if (/[?&;]$/.test(before)) return word.split(/[&;#)<]/)[0];
    const isVariable = name === name.toUpperCase() && !/[,(]$|^[A-Z_]+\)$/.test(word);
    const isProperty = line?.indent === "" && !/[,(]/.test(word);
    if (isVariable || isProperty || name.startsWith("--")) return word;
  }
  const generated = /^((?:\w+ )?[\w+/=~-]{20,})[,;}]?$/.exec(word)?.[1];
  if (generated && looksRandom(generated) && !CODE.test(generated)) return generated;

  const value = rest.replace(/\s(?:[#;]|\/\/).*/, "").trimEnd();
  if (!line || value !== word || CODE.test(value)) return undefined;
  // YAML is indented, but an indented assignment of a plain word is nearly always code.
  const isStatement = sign.includes("=") && line.indent !== "" && /^[A-Za-z_$.]+$|^\w+_\w+$/.test(value);
  return isStatement || /^(?:self|this|cls)\./.test(name) ? undefined : value;
}

/** A space follows a name in prose too, so it counts only after an option or in a known directive. */
function spacedValue(before: string, name: string, rest: string): string | undefined {
  const word = WORD.exec(rest)?.[0] ?? "";
  if (name.startsWith("--")) return /^\w\S*\d/.test(word) ? word : undefined;
  return name === "requirepass" || /\bENV +$/.test(before) ? word : undefined;
}

/** Whether the quote after a name closes the string that the name is in, as in `input("Password: ")`. */
function closesString(before: string, link: string, rest: string): boolean {
  const [quote] = /^["'`]/.exec(rest) ?? [];
  return quote !== undefined && !link.includes(quote) && before.split(quote).length % 2 === 0;
}

/** Where the literals are that the name which ends at `nameEnd` is given. */
export function literalsAfter(text: string, name: string, nameEnd: number): Span[] {
  const link = matchAt(LINK, text, nameEnd);
  if (!link) return [];
  const { pair, block, element, fallback, sign, space } = link.groups ?? {};
  const at = nameEnd + link[0].length;
  const before = lineBefore(text, nameEnd - name.length);
  if (block) return blockLines(text, at, before);
  if (fallback && !READS_VARIABLE.test(before)) return [];
  const rest = /^.*/.exec(text.slice(at, at + MAX_VALUE_CHARS))?.[0] ?? "";
  if (element) return before.endsWith("/") ? [] : [[at, at + rest.search(/\]\]>|<|$/)]];

  const quoted = quotedValue(text, at);
  if (quoted) {
    if (space) return /^--|^[A-Z_]+$|^requirepass$/.test(name) && !/^`/.test(rest) ? [quoted] : [];
    // An apostrophe upsets the count of quotes, so what follows must fit the end of a string too.
    const isClosing = closesString(before, link[0], rest) && /^.(?:[\s,;)\]}+.%]|$)/.test(rest);
    return isClosing ? [] : [quoted];
  }
  let value: string | undefined;
  if (pair) value = bareValue("", name, ":", rest);
  else if (sign) value = bareValue(before, name, sign, rest);
  else if (space) value = spacedValue(before, name, rest);
  return value ? [[at, at + value.length]] : [];
}
