/** A program that masks an agent's session, JSON Lines, from standard input to standard output. */

import { readFileSync } from "node:fs";
import { findSecrets, MASK, mask } from "./tools/mask.ts";

// Images, and what a provider has signed or encrypted: one changed byte and the next request is refused.
const OPAQUE_FIELD = /^(?:data|base64)$|signature$|^encrypted_/i;
const SECRET_FIELD = /pass|secret|token|key|auth/i;

function maskField(name: string, text: string): string {
  if (OPAQUE_FIELD.test(name) && /^[\w+/=-]*$|^\{.*\}$/.test(text)) return text;
  // A field's name may be all that marks its value as a secret.
  const isNamedSecret = SECRET_FIELD.test(name) && findSecrets(JSON.stringify({ [name]: text })).length > 0;
  return isNamedSecret ? MASK : mask(text);
}

function maskValue(name: string, value: unknown): unknown {
  if (typeof value === "string") return maskField(name, value);
  if (Array.isArray(value)) return value.map((item) => maskValue(name, item));
  if (value === null || typeof value !== "object") return value;
  const { type, thinking } = value as { type?: unknown; thinking?: unknown };
  // Thinking is signed, so it cannot be changed and still be thinking.
  if (type === "thinking" && typeof thinking === "string") {
    const text = mask(thinking);
    return text === thinking ? value : { type: "text", text };
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, maskValue(key, item)]));
}

function maskLine(line: string): string {
  let record: unknown;
  try {
    record = JSON.parse(line);
  } catch {
    // A session that is still being written can end in half a line.
    return mask(line);
  }
  return JSON.stringify(maskValue("", record));
}

process.stdout.write(readFileSync(0, "utf8").split("\n").map(maskLine).join("\n"));
