/** Literal values that are given to a name such as password, secret or token. */

import { literalsAfter } from "./literals.ts";
import { anyOf, isPlaceholder, looksGenerated, looksRandom, type Span } from "./span.ts";

// Finds a name quickly, from a telling word to its end. The patterns below then judge it by all of its words.
const NAME_END =
  /(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth(?:orization)?|credential)s?(?:[_-]?\d\d?|(?:[_-][a-z\d]+){1,4})?(?![\w-])/gi;
const NAME_SUFFIX = / ?(?:base|value|prod(?:uction)?|staging|dev|test|live|\d+)$/;
const MAX_NAME_CHARS = 100;

/** Whatever these are given is a secret. */
const SECRET_NAME = anyOf(
  /(?:password|passwd|passphrase|secret)$/,
  /(?:api|secret|access|private|signing|encryption|master|license|account|auth|app) ?key$/,
  /(?:api|auth|access|refresh|bearer|bot|admin) ?token$/,
  /(?:db|database|mysql|pg|redis|rabbitmq|smtp|mail|ftp|admin|root|user|auth|sip|ssh|wifi|require) ?(?:pass|pwd?)$/,
);
/** These have other meanings too, or may name a fact about a secret, so the value must look the part. */
const DOUBTFUL_NAME =
  /(?:^| )(?:pass|pwd|auth|authorization|credentials?)$|(?:password|secret|token|api key)s?(?: |$)/;
/** A button, a route or an action. */
const ACTION_NAME = /(?:^| )(?:reset|forgot|change|show|hide|enter|confirm|repeat|invalid|wrong) password$/;
const FACT_NAME =
  / (?:ur[il]|endpoint|file|path|dir|name|id|ref|arn|type|method|format|header|field|length|size|count|limit|hash|algorithm|version|at|ttl|pattern|regex)s?$/;
/** Most keys are a map's, so the value must look generated. These are hashes, or are meant to be seen. */
const HARMLESS_KEY =
  /public|publishable|pub|cache|hash|primary|foreign|partition|idempotency|site|host|object/;

const SCHEME = /^(?:Bearer|Basic|Token|Bot) +/i;
const NO_SECRET = anyOf(
  /^(?:[Tt]rue|[Ff]alse|TRUE|FALSE|yes|no|on|off|null|NULL|nil|[Nn]one|undefined)$/,
  /^(?:required|optional|inherit|include|omit|same-origin|read|write|hashed)$/,
  // The rules of a form's field.
  /^[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+$/,
  /^(?:str|string|bytes|bool|boolean|int|number|[Aa]ny|unknown|object|function|never|void)\??$/,
  // Where the secret is kept.
  /^(?:[a-z]+:\/\/|[au]rn:|~?\.{0,2}\/[a-z._-]+(?:\/|$))/,
  // The version of a package that has such a name.
  /^[\^~<>=]*(?:\d\d?\.\d\d?|\d+\.\d+\.[\dx]+(?:[-+ (].*)?)$/,
);
const SECRET_WORD = /pass(?:word|wd|phrase)|secret|token|key|auth|credential/i;
/** "Password" in a file of translations: in a common language, or any one word in another script. */
const TRANSLATION =
  /^(?:passwort|kennwort|wachtwoord|contraseña|senha|hasło|heslo|lösenord|passord|salasana|şifre|parola)$|^[^\P{L}\p{sc=Latin}]+$/iu;

function letters(text: string): string {
  return text.replace(/[\W_]/g, "").toLowerCase();
}

/** Whether a value only names the secret, as a label, a header or a variable does, or speaks of it. */
function isLabel(name: string, value: string): boolean {
  if (value.includes(" ")) return SECRET_WORD.test(value) || /^\P{Ll}.* \P{Lu}|[.:]$|, /u.test(value);
  if (/\d/.test(value)) return false;
  if (TRANSLATION.test(value)) return true;
  if (letters(name).endsWith(letters(value)) || letters(value) === `x${letters(name)}`) return true;
  return /^[A-Z_]+_(?:PASSWORD|SECRET|TOKEN|KEY)$/.test(value);
}

/** Letters with digits, or letters of both cases that make no words. */
function hasKeysLetters(value: string): boolean {
  if (/\d/.test(value)) return /[A-Za-z]/.test(value);
  return /[a-z][A-Z]/.test(value) && !SECRET_WORD.test(value) && looksGenerated(value);
}

/** The test that a value of this name must pass to count as a secret, if any value can. */
function testFor(name: string): ((value: string) => boolean) | undefined {
  const words = name
    .replace(/(?<=[a-z\d])(?=[A-Z])|[_.-]+/g, " ")
    .toLowerCase()
    .replace(NAME_SUFFIX, "");
  if (SECRET_NAME.test(words) && !ACTION_NAME.test(words))
    return (value) => value.length >= 3 && !isLabel(name, value);
  if (DOUBTFUL_NAME.test(words) && !FACT_NAME.test(words)) {
    // A lexer's tokens are short words, and a variable's name is in camel case.
    const isLongToken = (value: string) =>
      words.endsWith("token") && /^(?:[a-z_-]{12,}|[A-Z_-]{12,})$/.test(value) && !isLabel(name, value);
    return (value) =>
      (/^[^\s\\()[\]{}<>|]{8,}$/.test(value) && hasKeysLetters(value)) || isLongToken(value);
  }
  if (/\w key$/.test(words) && !HARMLESS_KEY.test(words))
    return (value) => /^[\w+/=-]{20,}$/.test(value) && looksRandom(value);
  return undefined;
}

/** The whole name whose last word lies between `index` and `end`. */
function nameAt(text: string, index: number, end: number): string {
  let start = index;
  while (index - start < MAX_NAME_CHARS && /[\w.-]/.test(text[start - 1] ?? "")) start--;
  // In prose, the name has a space in it.
  if (start === index && /^api $/i.test(text.slice(Math.max(0, start - 4), start))) start -= 4;
  // One dash is a diff's sign, where two begin an option.
  return text.slice(start, end).replace(/^-(?!-)|^.*\benv\./, "");
}

export function* namedValues(text: string): Generator<Span> {
  for (const { 0: lastWord, index } of text.matchAll(NAME_END)) {
    const nameEnd = index + lastWord.length;
    const name = nameAt(text, index, nameEnd);
    const isSecret = testFor(name);
    if (!isSecret) continue;
    for (const [start, end] of literalsAfter(text, name, nameEnd)) {
      const from = start + (SCHEME.exec(text.slice(start, end))?.[0].length ?? 0);
      const value = text.slice(from, end).trim();
      if (isPlaceholder(value) || NO_SECRET.test(value) || !isSecret(value)) continue;
      for (const { 0: line, index } of text.slice(from, end).matchAll(/\S(?:.*\S)?/g))
        yield [from + index, from + index + line.length];
    }
  }
}
