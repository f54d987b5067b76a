import { isDeepStrictEqual } from "node:util";
import { attempt } from "../../domain/errors.ts";
import { MASK, maskEntry, secretExtrasOf } from "../../domain/secrets.ts";
import { type ServerEntry, usesClientCredentials } from "../../domain/server-entry.ts";
import { commandOf, interpolatedValues, mapInterpolated, storedSecretOf } from "../../domain/values.ts";
import { secretNamesIn } from "../../team/scopes/secrets.ts";
import { convertEntry } from "./import-entry.ts";
import { variableNameFor } from "./import-values.ts";
import type { Warn } from "./found-server.ts";

/** Valid in a URL as it is, and the importer warns about it. */
const PLACEHOLDER = "YOUR_SECRET_HERE";
const AUTH_SCHEME_AND_MASK = new RegExp(`^(\\w+ +)${MASK}$`);

interface NamedEntry {
  name: string;
  entry: ServerEntry;
}

/** Gives each different secret a variable of its own, so that one server never gets another's. */
function variableNamer(servers: readonly NamedEntry[]): (wanted: string, secret: string) => string {
  const referenced = servers.flatMap(({ entry }) => secretNamesIn(entry));
  const secrets = new Map<string, string | undefined>(referenced.map((variable) => [variable, undefined]));
  return (wanted, secret) => {
    let variable = wanted;
    for (let number = 2; secrets.has(variable) && secrets.get(variable) !== secret; number++)
      variable = `${wanted}_${number}`;
    secrets.set(variable, secret);
    return variable;
  };
}

/** Nothing fills in a reference in an unknown field, so one that holds a secret has to go. */
function withoutSecretExtras(entry: ServerEntry, warn: Warn): ServerEntry {
  const extras = secretExtrasOf(entry);
  for (const field of extras) warn(`${field} seems to hold a secret, and was left out.`);
  return Object.fromEntries(Object.entries(entry).filter(([field]) => !extras.includes(field)));
}

function withoutSecrets(
  { name, entry }: NamedEntry,
  variableFor: ReturnType<typeof variableNamer>,
  warn: Warn,
): ServerEntry {
  const masked = maskEntry(withoutSecretExtras(entry, warn));
  const placeholder = (field: string, shown: string): string => {
    if (shown.includes(MASK)) warn(`${field} held a secret. Put it back in place of ${PLACEHOLDER}.`);
    return shown.replaceAll(MASK, PLACEHOLDER);
  };
  const reference = (field: string, wanted: string, shown: string, value = ""): string => {
    if (shown === value || storedSecretOf(value) !== undefined) return value;
    if (commandOf(value) !== undefined) return placeholder(field, shown);
    // The whole value is replaced, so that a secret's unrecognised neighbours do not leak.
    const scheme = AUTH_SCHEME_AND_MASK.exec(shown)?.[1] ?? "";
    const variable = variableFor(variableNameFor(wanted), value);
    warn(`${field} held a secret. Set ${variable} to its value${scheme ? `, without "${scheme.trim()}"` : ""}.`);
    return `${scheme}\${${variable}}`;
  };
  const wantedFor = (field: string, key: string): string => {
    if (field.startsWith("env.")) return key;
    const ofHeader = /^authorization$/i.test(key) ? "token" : key.replace(/^x-/i, "");
    return `${name}_${field.startsWith("oauth.") ? "client_secret" : ofHeader}`.toUpperCase();
  };
  const values = new Map(interpolatedValues(entry).map(({ field, value }) => [field, value]));
  const { args, url } = masked;
  const shown = {
    ...masked,
    ...(args && { args: args.map((arg) => placeholder("args", arg)) }),
    ...(url && { url: placeholder("url", url) }),
  };
  return mapInterpolated(shown, (text, field, key) => reference(field, wantedFor(field, key), text, values.get(field)));
}

/** Would the entry come back the same if its reader did not know that the file is Pi's? */
function meansTheSameAnywhere(entry: ServerEntry): boolean {
  const converted = attempt(() => convertEntry({ raw: entry, format: "unknown" }, () => {}));
  return isDeepStrictEqual(converted, entry);
}

/** `mcpServers` JSON in Pi's format, with the secrets taken out. */
export function exportConfig(servers: readonly NamedEntry[]): { text: string; warnings: string[] } {
  const warnings = new Set<string>();
  const variableFor = variableNamer(servers);
  const entries = servers.map((server): [string, ServerEntry] => {
    const warn: Warn = (warning) => warnings.add(`${server.name}: ${warning}`);
    if (server.entry.type === "sse") warn("Pi does not accept SSE servers. Toolyard and most other clients do.");
    if (usesClientCredentials(server.entry))
      warn("Pi does not know oauth.grantType, and would ask a person to sign in.");
    return [server.name, withoutSecrets(server, variableFor, warn)];
  });
  // Pi's default, written out: it marks the file as Pi's, so that $$ and !command keep their meaning on import.
  const mark = entries.every(([, entry]) => meansTheSameAnywhere(entry)) ? {} : { autoEnableCodemode: true };
  return {
    text: `${JSON.stringify({ mcpServers: Object.fromEntries(entries), ...mark }, null, 2)}\n`,
    warnings: [...warnings],
  };
}
