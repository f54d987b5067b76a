import { invalidFields } from "./errors.ts";
import type { ServerEntry } from "./server-entry.ts";
import { commandOf, interpolate, interpolatedValues, variablesIn } from "./values.ts";

export const MASK = "••••••";

const SECRET_NAME =
  /key|token|secret|passw|passphrase|credential|cookie|auth(?!or(?!iz))|signature|(^|[_-])(pat|pass|pwd|sig|dsn)($|[_-])/i;
/** Names such as SSH_KEY_PATH or AUTH_MODE say where or how, not what. */
const SETTING_NAME = /[_-]?(path|file|dir|url|uri|mode|type|method|enabled|env[_-]var)$|tokens$/i;
const KNOWN_TOKEN =
  /\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|AKIA|AIza|ntn_|lin_api_|tyk_|eyJ)[\w.-]{12,}/g;
const RANDOM_RUN = /[A-Za-z0-9]{24,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g;
const URL_PASSWORD = /:\/\/[^/\s:@]*:([^/\s]+)@/g;
const NAMED_VALUE = /(?<![\w-])([\w-]{1,64})(?:=|"?: ?"?)(?:(?:Bearer|Basic|token) )?([^\s&"';,]+)/gi;
const WRITTEN_PART_MIN_CHARS = 8;
const AUTH_SCHEME = /^(?:Bearer|Basic|token) +/i;

export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !SETTING_NAME.test(name);
}

/** The parts of a literal text that look secret. `name` is the variable, header or flag that the text belongs to. */
export function secretsInText(text: string, name = ""): string[] {
  if (isSecretName(name) && !/^(true|false|)$/i.test(text)) return [text.replace(AUTH_SCHEME, "")];
  const isPath = /^(?:[/~.]|[A-Za-z]:[\\/])/.test(text);
  const randomRuns = isPath ? [] : (text.match(RANDOM_RUN) ?? []).filter((run) => /\d/.test(run) && /[a-z]/i.test(run));
  const named = [...text.matchAll(NAMED_VALUE)]
    .filter(([, key = ""]) => isSecretName(key))
    .map(([, , value = ""]) => value);
  const passwords = [...text.matchAll(URL_PASSWORD)].map(([, password = ""]) => password);
  // A query's first name hides behind "https:", which the pattern above has already consumed.
  const query = [...(URL.parse(text)?.search.slice(1).split("&") ?? [])].flatMap((pair) => {
    const [key = "", ...value] = pair.split("=");
    return isSecretName(key) ? [value.join("=")] : [];
  });
  return [...(text.match(KNOWN_TOKEN) ?? []), ...named, ...query, ...passwords, ...randomRuns].filter(
    (secret) => secret && !secret.startsWith("$"),
  );
}

function secretsInValue(value: string, name: string): string[] {
  if (commandOf(value) !== undefined) return secretsInText(value);
  if (variablesIn(value).length === 0) return secretsInText(value, name);
  // Between the references of a secret value, only a scheme or a separator is harmless.
  const written = value.replace(AUTH_SCHEME, "").split(/\$\{?[A-Za-z_]\w*\}?/);
  return [
    ...secretsInText(value),
    ...(isSecretName(name) ? written.filter(({ length }) => length >= WRITTEN_PART_MIN_CHARS) : []),
  ];
}

function secretsInArg(args: readonly string[], index: number): string[] {
  const [arg = "", flag = ""] = [args[index], args[index - 1]];
  return secretsInText(arg, /^--?(?!-?no-)[\w-]+$/.test(flag) && !arg.startsWith("-") ? flag : "");
}

/** The secrets written into an entry itself, as the server will see them. */
export function secretsInEntry(entry: ServerEntry): string[] {
  const args = entry.args ?? [];
  return [
    ...interpolatedValues(entry).flatMap(({ name, value }) =>
      secretsInValue(value, name).map((secret) => interpolate(secret, (variable) => `$${variable}`)),
    ),
    ...args.flatMap((_, index) => secretsInArg(args, index)),
    ...secretsInText(entry.url ?? ""),
  ];
}

export function hideAll(text: string, secrets: readonly string[]): string {
  return secrets
    .toSorted((a, b) => b.length - a.length)
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}

function mapValues(
  values: Record<string, string>,
  change: (value: string, name: string) => string,
): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value, name)]));
}

/** An entry fit to show. References such as `${TOKEN}` stay readable. */
export function maskEntry(entry: ServerEntry): ServerEntry {
  const maskValue = (value: string, name: string): string => hideAll(value, secretsInValue(value, name));
  const { args, env, headers, oauth, url } = entry;
  return {
    ...entry,
    ...(args && { args: args.map((arg, index) => hideAll(arg, secretsInArg(args, index))) }),
    ...(env && { env: mapValues(env, maskValue) }),
    ...(headers && { headers: mapValues(headers, maskValue) }),
    ...(oauth?.clientSecret && { oauth: { ...oauth, clientSecret: maskValue(oauth.clientSecret, "clientSecret") } }),
    ...(url && { url: hideAll(url, secretsInText(url)) }),
  };
}

/** Puts back the secrets that an edit left masked. A mask whose surroundings were changed is refused, never saved. */
export function unmaskEntry(edited: ServerEntry, stored: ServerEntry): ServerEntry {
  const shown = maskEntry(stored);
  const restore = (field: string, value: string, shownValue?: string, storedValue?: string): string => {
    if (typeof value !== "string" || !value.includes(MASK)) return value;
    if (value === shownValue && storedValue !== undefined) return storedValue;
    throw invalidFields({ [field]: "This value holds a hidden secret. Type the whole value again to change it." });
  };
  const restoreMap = (field: "env" | "headers", values: Record<string, string>): Record<string, string> =>
    mapValues(values, (value, name) => restore(`${field}.${name}`, value, shown[field]?.[name], stored[field]?.[name]));
  // Two masked arguments look alike, so each is recognised together with the argument before it.
  const unused = new Set(shown.args?.keys());
  const restoreArg = (arg: string, index: number, args: string[]): string => {
    const alike = [...unused].filter((at) => shown.args?.[at] === arg);
    const at =
      alike.find((at) => shown.args?.[at - 1] === args[index - 1]) ?? (alike.length === 1 ? alike[0] : undefined) ?? -1;
    unused.delete(at);
    return restore("args", arg, shown.args?.[at], stored.args?.[at]);
  };
  const { args, env, headers, oauth, url } = edited;
  return {
    ...edited,
    ...(Array.isArray(args) && { args: args.map(restoreArg) }),
    ...(env && { env: restoreMap("env", env) }),
    ...(headers && { headers: restoreMap("headers", headers) }),
    ...(oauth?.clientSecret && {
      oauth: {
        ...oauth,
        clientSecret: restore(
          "oauth.clientSecret",
          oauth.clientSecret,
          shown.oauth?.clientSecret,
          stored.oauth?.clientSecret,
        ),
      },
    }),
    ...(url && { url: restore("url", url, shown.url, stored.url) }),
  };
}
