import { attempt } from "./errors.ts";
import { isExactNumber, parseJson } from "./json.ts";
import { type Masker, withParts } from "./masker.ts";
import { isCredentialName, MASK, secretsInCommand } from "./secrets.ts";
import { isJsonObject, type JsonObject } from "./tools.ts";

const DEPTH_MAX = 64;
/** A command, a URL or a header is short. What is longer is a document, whose examples are no secrets. */
const SEARCHED_MAX_CHARS = 8 * 1024;
const CREDENTIAL_MAX_CHARS = 64 * 1024;
const CREDENTIALS_MAX = 200;
const MAY_HOLD_CREDENTIAL = /[=:@]| -[pu-]/;
/** Inside `credentials` or `cookies`, these say which one it is. */
const DESCRIBING_FIELD = /^(?:name|type|kind|scheme|user(?:name)?|domain|path|url|host|sameSite)$/i;
/** A `token` may be a coin's address, and a `secret` the place where one is kept. */
const ADDRESS = /^(?:0x[\da-f]{40}$|arn:aws|projects\/[\w-]+\/secrets\/)/i;
const NAMES_ONLY_CREDENTIALS = /^[\w-]*(?:password|passphrase|cookie|authorization|api[_-]?key)$/i;
/** One word with nothing in it that a shell reads. */
const ISSUED_FORM = /^(?:Bearer |Basic )?[\w+/=.~!-]+$/i;

const STRING = /"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`((?:[^`\\]|\\[^])*)`/g;
const TERM = `(?:${STRING.source}|[\\w$]+)`;
/** `name: "…"`, `name = "…"`, `"name": other` or `["name"] = "…" + other`. */
const GIVEN = String.raw`(?:(["'])[\w$./ -]{0,64}?)?(?<![\w$-])(?<name>[\w$-]{1,64})\1\]?\s{0,20}[:=]\s{0,20}(?=(?<expression>${TERM}(?:\s*\+\s*${TERM}){0,7}))`;
/** The closing quote is optional, so that no match is retried. */
const QUOTED = /"(?<double>(?:[^"\\\n]|\\.)*)"?|'(?<single>(?:[^'\\\n]|\\.)*)'?|`(?<template>(?:[^`\\]|\\[^])*)`?/;
const GIVEN_OR_QUOTED = new RegExp(`${GIVEN}|${QUOTED.source}`, "g");
const QUOTE_LEVELS_MAX = 3;

/**
 * A call's arguments with a mask for each value whose name says that it is a credential, such as `token` or `Cookie`.
 * What has none is shared, not copied. `found` gets those values, and the credentials written inside other values.
 */
export function hideCredentials(value: unknown, found: string[] = [], name = "", depth = 0): unknown {
  const isCredential = name !== "";
  if (typeof value === "string") {
    if (isCredential && value !== "" && !ADDRESS.test(value)) return (note(found, value, name), MASK);
    if (value.length > SEARCHED_MAX_CHARS || !MAY_HOLD_CREDENTIAL.test(value) || ADDRESS.test(value)) return value;
    for (const secret of secretsInCommand(value, isCredentialName)) note(found, secret, "");
    // Models often send an object as JSON text.
    const inner: unknown = /^\s*[[{]/.test(value) && attempt(() => parseJson(value));
    if (inner && depth < DEPTH_MAX) hideCredentials(inner, found, "", depth + 1);
    return value;
  }
  if (typeof value === "number" || isExactNumber(value))
    return /pass|pw|secret/i.test(name) && String(value).length >= 4 ? (note(found, String(value), name), MASK) : value;
  if (depth === DEPTH_MAX) return value;
  if (Array.isArray(value)) {
    const pairName = value.length === 2 ? credentialName(value[0]) : "";
    let copy: unknown[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const hidden = hideCredentials(value[index], found, name || (index === 1 ? pairName : ""), depth + 1);
      if (hidden !== value[index]) (copy ??= [...value])[index] = hidden;
    }
    return copy ?? value;
  }
  if (!isJsonObject(value)) return value;
  let copy: Record<string, unknown> | undefined;
  for (const key in value) {
    const inherited = isCredential && !DESCRIBING_FIELD.test(key) ? name : "";
    const own = credentialName(key === "value" ? (value.name ?? value.key) : key);
    const hidden = hideCredentials(value[key], found, own || inherited, depth + 1);
    if (hidden !== value[key]) (copy ??= { ...value })[key] = hidden;
  }
  return copy ?? value;
}

/**
 * For whoever approves a call. A credential is masked only where it is named and is plainly one. Else a caller could
 * hide any text so, and `token: "USDC"` or `secret: "prod/db"` would be approved unseen.
 */
export function shownArguments(args: JsonObject, masker: Masker): JsonObject {
  const held = masker.heldOnly();
  const mask = (_: string, value: unknown): unknown => (typeof value === "string" ? held.mask(value) : value);
  return parseJson(JSON.stringify(withPlainOnesHidden(args, hideCredentials(args), ""), mask));
}

function withPlainOnesHidden(value: unknown, hidden: unknown, name: string): unknown {
  if (hidden === value) return value;
  const inner = (item: unknown, key: string | number): unknown =>
    withPlainOnesHidden(item, (hidden as JsonObject)[key], String(key));
  if (Array.isArray(value)) return value.map(inner);
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  const text = String(value);
  const isIssued = ISSUED_FORM.test(text) && text.match(/[a-z\d]{8,}/gi)?.some((run) => /\d\D|\D\d/.test(run));
  return isIssued || (NAMES_ONLY_CREDENTIALS.test(name) && !text.includes("\n")) ? MASK : value;
}

export function credentialsIn(args: unknown): string[] {
  const found: string[] = [];
  hideCredentials(args, found);
  return found;
}

/**
 * The literals that a script gives to such a name, also by way of a variable. A running script's source is stored
 * before its calls show which of its literals are credentials.
 */
export function credentialsInSource(source: string): string[] {
  const found: string[] = [];
  if (!/token|key|secret|pass|pw|cookie|auth|cred|jwt|bearer/i.test(source)) return found;
  const given = Map.groupBy(givenIn(source), ({ name }) => name);
  const noteLiterals = (variable: string, name: string, hops: number): void => {
    for (const { expression } of given.get(variable)?.slice(0, CREDENTIALS_MAX) ?? []) {
      const others: string[] = expression.replace(STRING, " ").match(/[\w$]+/g) ?? [];
      for (const [literal] of expression.matchAll(STRING)) {
        const parts = literal.slice(1, -1).split(/\$\{([^}]{0,200})\}/);
        for (const [index, part] of parts.entries())
          if (index % 2 === 1) others.push(part.trim());
          else if (!/^\s*(?:Bearer|Basic|token)?\s*$|^[\w-]+=$/i.test(part)) note(found, part, name);
      }
      if (hops > 0) for (const other of others) if (!followed.has(other)) noteLiterals(other, name, hops - 1);
      for (const other of others) followed.add(other);
    }
  };
  const followed = new Set<string>();
  for (const name of given.keys()) if (isCredentialName(name)) noteLiterals(name, name, 2);
  return found;
}

/** A string is searched by itself. Else the quote that closes `"Your token: "` would seem to open that token. */
function* givenIn(code: string, level = 0): Generator<{ name: string; expression: string }> {
  for (const { groups = {} } of code.matchAll(GIVEN_OR_QUOTED)) {
    const { name, expression = "", double, single, template } = groups;
    if (name) yield { name, expression };
    else if (level < QUOTE_LEVELS_MAX) yield* givenIn(double ?? single ?? template ?? "", level + 1);
  }
}

function credentialName(name: unknown): string {
  return typeof name === "string" && isCredentialName(name) ? name : "";
}

function note(found: string[], credential: string, name: string): void {
  if (found.length >= CREDENTIALS_MAX || credential.length > CREDENTIAL_MAX_CHARS || credential.includes(MASK)) return;
  found.push(...withParts(credential));
  if (/cookie/i.test(name)) for (const [, value = ""] of credential.matchAll(/=([^;\s]{8,})/g)) found.push(value);
}
