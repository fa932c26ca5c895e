/** Finds the literal that follows a name, in code, settings and commands of any language. */

import { anyOf, LINE_PREFIX, lineBefore, looksGenerated, matchAt, type Span } from "./span.ts";

const MAX_VALUE_CHARS = 4000;

const QUOTE = String.raw`(?:\\?["'\`])`;
// Takes all the blanks. Two gaps in a row would otherwise try every way to share them.
const GAP = String.raw`[ \t]*(?![ \t])`;
const TYPE = String.raw`(?:\??:${GAP}[\w&'.[\]<>| ]{1,40}?|[ \t]+string|\[\d*\])?`;
const NEXT_LINE = String.raw`(?:\r?\n${LINE_PREFIX}${GAP})`;

/** What can stand between a name and its value. */
const LINK = new RegExp(
  [
    // A name beside a value, as in Kubernetes, .NET's settings and Terraform.
    String.raw`(?<pair>${QUOTE}?,?${GAP}(?:\{[^{}]{0,200}?default|${NEXT_LINE}?${QUOTE}?[Vv]alue${QUOTE}?)${GAP}[:=]${GAP})`,
    // YAML's block scalar.
    String.raw`(?<block>:${GAP}[|>][-+]?${GAP}(?=\r?\n))`,
    // An XML element.
    String.raw`(?<element>(?:"|(?: \w+="[^"\n]*"){0,9})>(?:<!\[CDATA\[)?(?=[^<\n]{0,${MAX_VALUE_CHARS}}</))`,
    // The default in `${NAME:-default}` or `${NAME:default}`, whichever of the two names is the telling one.
    String.raw`(?<preset>(?:(?<=\$\{[\w.-]{1,100})|${GAP}[:=]${GAP}${QUOTE}?\$\{[A-Z\d_]+):[-=]?(?![?+]|\d+:)(?=[^\s"'{}]{1,200}\}))`,
    // A string that is assigned or compared, perhaps on the next line or in a list.
    String.raw`(?:${QUOTE}\]?)?${TYPE}${GAP}(?:[:?!=]?==?|=>|:)${GAP}(?:\w*Str\(|(?<list>\[)${NEXT_LINE}?|\(?${NEXT_LINE})?(?=[bru]?${QUOTE})`,
    // A user's name and a password, as a pair.
    String.raw`(?<=auth) ?= ?\w*\((?:"[^"\n]*"|'[^'\n]*'), ?(?=${QUOTE})`,
    // A setter.
    String.raw`(?<=\bset\w{1,100})\((?=${QUOTE})`,
    // What stands in for a variable that is not set.
    String.raw`(?<fallback>(?:${QUOTE}[\])]?)?${GAP}(?:\|\||\?\?|or\b|,(?:${GAP}default=)?)${GAP}(?=${QUOTE}))`,
    // Any other value. Markdown's bold type, YAML's anchor or its line break may come first.
    String.raw`(?<sign>(?:${QUOTE}|\*\*)?${GAP}(?:[:?]?=|:(?:\*\*(?= )| &[\w-]+(?= )|${GAP}\r?\n(?= ))?)${GAP})`,
    // An option, or a directive as in a Dockerfile or in SQL.
    String.raw`(?<space>[ \t]+)`,
  ].join("|"),
  "y",
);
const NEXT_ITEM = new RegExp(String.raw`${QUOTE},${GAP}${NEXT_LINE}?`, "y");
const QUOTED =
  /[bru]?(?:("""|''')([^]{1,2000}?)\1|(\\["'])(.{0,4000}?)\3|(["'`])((?:\\.|(?!\5)[^\\\n]){0,4000})\5)/dy;
const BLOCK_LINE = new RegExp(String.raw`\r?\n${LINE_PREFIX}([ \t]+)(\S.*)`, "dy");
const LINE_START = new RegExp(String.raw`^${LINE_PREFIX}(?<indent>[ \t]*)(?:[-#;] *)?["']?$`);
const WORD = /^(?:(?:Bearer|Basic|Token|Bot) +)?[^\s"'`]*/i;
const READS_VARIABLE =
  /(?:env\w*(?:\.(?:get|fetch|setdefault))?|config|define|setProperty)(?:[([] *["']|\.)$/i;

/** A word up to the end of its item, in a list or in a sentence. */
const ITEM = /^(?:(?:Bearer|Basic|Token|Bot) +)?([^\s"'`\\;,}\]]*[^\s"'`\\;,}\]).:])/i;
/** As people make passwords up. */
const WORD_AND_NUMBER = /^(?!pass|secret|token)[A-Za-z][a-z]{4,}\d+[!@#$%*]*$/;

/** Code, wherever it stands. */
const CODE = anyOf(
  // An argument, a statement, or the start of a longer value.
  /[,;:({[]$|\([bru]$|^[[{(|<>]/,
  // A reference, or YAML's alias or tag.
  /^[&*!]+(?:[a-z_.\d-]*|[A-Z_]+|[A-Z]?[a-z]+(?:[A-Z][a-z]+)*)$/,
  // A call, a subscript or an attribute.
  /^[&*!]?[\w.:]+[([<].*[)\]>]$|^[a-z_]\w*(?:\??\.[A-Za-z_]\w*)+(?<!\d)$/,
  // A type.
  /^(?:[A-Z]\w*)?(?:Str|String|Byte|Buffer|Array|Type|Token|Key|Auth|Credential)s?$/,
);
/** An expression that is cut short at the end of an item. */
const EXPRESSION = /[([{<]|=[=>].|&&|\|\||::|\?\.|^[\w$]{1,12}\.[A-Za-z_$]/;
/** A variable or a type that is named after what it holds. */
const HOLDER = /^[A-Za-z_]*(?:[a-z](?:Password|Secret|Token|Key)|_(?:password|secret|token|key))$/;

function quotedValue(text: string, at: number): Span | undefined {
  const indices = matchAt(QUOTED, text, at)?.indices;
  return indices?.[2] ?? indices?.[4] ?? indices?.[6];
}

function listItems(text: string, first: Span): Span[] {
  const items: Span[] = [];
  for (let item: Span | undefined = first; item;) {
    items.push(item);
    const comma = matchAt(NEXT_ITEM, text, item[1]);
    item = comma ? quotedValue(text, item[1] + comma[0].length) : undefined;
  }
  return items;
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

/** The value in `name=value`, where that is a query, a connection string, a variable, a property or an option. */
function joinedValue(before: string, name: string, word: string): string | undefined {
  if (/[?&]$/.test(before)) return word.split(/[&;#)<]/)[0];
  if (/; ?$/.test(before) && !name.includes(".")) return word.split(/;|\\$/)[0];
  if (/\w=[^\s,;]+ $/.test(before) && !CODE.test(word)) return word.replace(/\\$/, "");
  // In a list of variables.
  if (/(?:\[|, )$/.test(before) && name === name.toUpperCase() && !before.includes("("))
    return word.split(/[,\]]/)[0];
  const isVariable = name === name.toUpperCase() && !/[,(]$|^[A-Z_]+\)$/.test(word);
  const isProperty = LINE_START.exec(before)?.groups?.indent === "" && !/[,(]/.test(word);
  return isVariable || isProperty || name.startsWith("--") ? word : undefined;
}

/** The value on a line that holds one setting and nothing else. */
function settingValue(before: string, name: string, sign: string, rest: string): string | undefined {
  const line = LINE_START.exec(before)?.groups;
  const value = rest.replace(/\s(?:[#;]|\/\/).*/, "").trimEnd();
  if (!line || value !== WORD.exec(rest)?.[0] || CODE.test(value)) return undefined;
  const isAssigned = sign.includes("=");
  // YAML is indented, but an indented assignment of a plain word is nearly always code.
  if (isAssigned && line.indent !== "" && /^[A-Za-z_$.]+$|^\w+_\w+$/.test(value)) return undefined;
  // A name in capitals before a colon is a container's variable.
  if (HOLDER.test(value) && (isAssigned || name !== name.toUpperCase())) return undefined;
  return /^(?:self|this|cls)\./.test(name) ? undefined : value;
}

/** A value that is plainly no code, and so counts wherever it stands. */
function evidentValue(rest: string): string | undefined {
  const [item, value = ""] = ITEM.exec(rest) ?? [];
  if (CODE.test(value) || EXPRESSION.test(value) || HOLDER.test(value)) return undefined;
  return looksGenerated(value) || WORD_AND_NUMBER.test(value) ? item : undefined;
}

/**
 * The value at the start of `rest`, which has no quotes. In a settings file that is a literal, but in code it
 * is a variable or a type, and only its own shape or that of the line tells the two apart.
 */
function bareValue(before: string, name: string, sign: string, rest: string): string | undefined {
  if (rest.startsWith("<")) return undefined;
  const joined = sign === "=" ? joinedValue(before, name, WORD.exec(rest)?.[0] ?? "") : undefined;
  return joined ?? settingValue(before, name, sign, rest) ?? evidentValue(rest);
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
  const { pair, block, element, preset, list, fallback, sign, space } = link.groups ?? {};
  const at = nameEnd + link[0].length;
  const before = lineBefore(text, nameEnd - name.length);
  if (block) return blockLines(text, at, before);
  if (fallback && !READS_VARIABLE.test(before)) return [];
  if (preset) return [[at, text.indexOf("}", at)]];
  const rest = /^.*/.exec(text.slice(at, at + MAX_VALUE_CHARS))?.[0] ?? "";
  if (element) return before.endsWith("/") ? [] : [[at, at + rest.search(/\]\]>|<|$/)]];

  const quoted = quotedValue(text, at);
  if (quoted) {
    if (list && /s$/i.test(name)) return listItems(text, quoted);
    if (space && (!/^--|^[A-Z_]+$|^requirepass$|[Pp]assword$/.test(name) || rest.startsWith("`"))) return [];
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
