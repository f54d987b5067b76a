import { invalidFields } from "./errors.ts";
import { mapValues } from "./objects.ts";
import { OVERRIDE_FIELDS, type ServerEntry, TRANSPORT_FIELDS } from "./server-entry.ts";
import { isJsonObject } from "./tools.ts";
import { commandOf, interpolate, interpolatedValues, variablesIn } from "./values.ts";

export const MASK = "••••••";
/** Shorter values would blot out ordinary words and numbers. */
export const SECRET_MIN_CHARS = 6;

/** These match a name in snake case against lists of words, with spaces between them. A word may be a pattern. */
const oneOf = (...lists: string[]): string => `(?:${lists.join(" ").replaceAll(" ", "|")})`;
const endsIn = (...lists: string[]): string => `${oneOf(...lists)}$`;
const hasWord = (...lists: string[]): string => `(?:^|_)${oneOf(...lists)}(?:$|_)`;
const lastWord = (...lists: string[]): string => `(?:^|_)${endsIn(...lists)}`;
const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"));

const SECRET_NAME = anyOf(
  oneOf("token secret passw passphrase credential cookie signature", "key(?!cloak|board|map) auth(?!or(?!iz))"),
  hasWord("pat pass pw pwd sig dsn jwt creds"),
);
/** Names such as SSH_KEY_PATH or AUTH_MODE say where or how, not what. */
const SETTING_NAME = anyOf(
  endsIn("path file dir url uri mode type method enabled env_var tokens keyspace tokenizer keywords?"),
  `_${endsIn(
    "name user username email host port region realm provider scopes? domain issuer audience endpoint prefix sock",
    "timeout ttl expiry length count limit size strategy backend vault version format algorithm (?<!secret_)id",
  )}`,
  lastWord("max_token", `${oneOf("project space issue sort partition routing cache object")}_keys?`),
);
/** Narrower, since a tool's `key` or `pageToken` is an ordinary value. */
const CREDENTIAL_NAME = anyOf(
  oneOf("passw passphrase secret authorization"),
  `${oneOf("api private access license signing encryption master subscription auth")}_?key`,
  `${oneOf("access refresh auth api")}token`,
  lastWord(`${oneOf("token cookies? credentials? creds auth bearer jwt pw pass")}${oneOf("_value _header")}?`),
);
const POSITIONS = oneOf(
  "page paging pagination next prev previous continuation continue cursor sync delta skip scroll resume start end",
  "stop change progress cancel cancellation idempotency client_request from to base quote",
);
const POSITION_TOKEN = anyOf(lastWord(`${POSITIONS}_token`));
/** What such a name holds looks random, and is meant to be seen. */
const IDENTIFIER_NAME = anyOf(
  lastWord("(?<!secret_|session_)id uuid guid ref sha commit hash digest revision version tenant"),
);
/** As in AUTH=disabled. */
const SWITCH = /^(?:true|false|null|none|enabled|disabled|default|required|optional|)$/i;
const NAMES_REMEMBERED = 5000;
const NAME_MAX_CHARS = 64;

const KNOWN_TOKEN =
  /\b(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|AKIA|AIza|ntn_|lin_api_|tyk_|eyJ)[\w.-]{12,}/g;
const RANDOM_RUN = /[A-Za-z0-9]{24,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g;
/** An image's digest, or the commit of a package that comes from git. */
const PINNED_VERSION = /@sha256:[\da-f]{64}\b|[@#](?<=^git\S{1,200})[\da-f]{40}\b/g;
const URL_PASSWORD = /:\/\/[^/\s:@]*:([^/\s]+)@/g;
/** Go's `user:password@tcp(host)/database`. */
const GO_PASSWORD = /(?<![^\s"'=])(?:\$?[\w.@-]{1,64}|\$\{\w+\}):(?!\/\/)(\S{1,256})@(?:tcp[46]?|unix)\(/g;
/** ODBC's `Pwd={…}`, where `}}` is a brace. Without a ";" beside it, it is a template, as `{{…}}` and `{env:…}` are. */
const ODBC_PASSWORD = /(?:; ?|^(?=.*;))(?:pwd|password)=\{(?!\{|env:)((?:[^}]|\}\}){1,256})\}/gi;
/** What Pi, a shell or a query fills in. `$9x`, `$$x` and `$pa!x` are none of these. */
const REFERENCE = /^\$(?:\$*[{(]|[.[]|\W*$|\d\d?(?![\w$])|[A-Z_][A-Z\d_]*\b|[A-Za-z_]\w*(?![\w!#%^*+]))/;
/** With a colon after it, what follows "//" or "@" is a host or a user. */
const VALUE_NAME = /(?<![\w-])([\w-]{1,64})=|(?<![\w/@.-])([\w-]{1,64})"?: ?/g;
const VALUE = /(?:"([^"\n]+)"|'([^'\n]+)'|["']?(?:(?:Bearer|Basic|token) )?([^\s&"';,]+))/iy;
const COOKIES = /(?:[\w.-]+=[^\s"';]*; ?)*[\w.-]+=[^\s"';]+/y;
const FLAG = /^--?(?!-?no-)[\w-]+$/;
/** Starts as a flag does, but no flag has such a name. A short one may have a variable or an address joined to it. */
const DASHED_VALUE = /^(?=.{6})(?!-[\d.]+$)-(?:[\d_]|--|[\w-]*(?:[!#%^&*+?]|@(?!.*\.)|\$(?![{(A-Z_])))/;
/** Not of a value with a `${reference}` that the server fills in. */
const ASSIGNMENT = /^(?:--env=)?(--?[\w-]+|[A-Z\d_]+)=(?!.*\$\{)(.+)$/s;
/** As in `sh -c`, `bash -lc` and `cmd /c`. */
const SHELL_FLAG = /^[-/]\w*c$/i;
const USER_FLAG = /^(?:-u(?![a-z]*=)|--user)/;
const PORT = /^=?(?:(?:[\d.]+|localhost):)?[1-9]\d{0,4}(?:[-:]\d{1,5})*(?:\/\w+)?$/;
const KNOWN_FIELDS = new Set<string>([...TRANSPORT_FIELDS, ...OVERRIDE_FIELDS, "description", "timeout", "protocol"]);
const WRITTEN_PART_MIN_CHARS = 8;
const AUTH_SCHEME = /^(?:Bearer|Basic|token) +/i;

/** `apiKey`, `API_KEY` and `--api-key` are all `api_key`. */
function snakeCase(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z]+/g, "_")
    .replace(/^_|_$/g, "");
}

/** For a variable, a header or a flag of an entry. */
export function isSecretName(name: string): boolean {
  const words = snakeCase(name);
  return SECRET_NAME.test(words) && !SETTING_NAME.test(words);
}

const credentialNames = new Map<string, boolean>();

/** For a tool's argument. Every call asks this about each of its names. */
export function isCredentialName(name: string): boolean {
  if (name.length > NAME_MAX_CHARS) return false;
  let verdict = credentialNames.get(name);
  if (verdict === undefined) {
    const words = snakeCase(name);
    verdict = CREDENTIAL_NAME.test(words) && !SETTING_NAME.test(words) && !POSITION_TOKEN.test(words);
    if (credentialNames.size === NAMES_REMEMBERED) credentialNames.clear();
    credentialNames.set(name, verdict);
  }
  return verdict;
}

/** Such a secret may well be a word that a text has for other reasons. */
export function isPlainWord(secret: string): boolean {
  return /^[A-Za-z]{1,12}$/.test(secret);
}

/** The password, if these digits are `user:password` in base64. */
export function basicPasswordIn(digits: string): string | undefined {
  if (digits.length % 4 !== 0 || !/^[A-Za-z0-9+/]+={0,2}$/.test(digits)) return undefined;
  const [, user, password] = /^([ -9;-~]*):([^\0-\x1f]*)$/.exec(atob(digits)) ?? [];
  const bytes = Uint8Array.from(password || (user ?? ""), (char) => char.charCodeAt(0));
  const text = new TextDecoder().decode(bytes);
  // Some APIs take their key as the user, and no password.
  return text === "" || text.includes("\uFFFD") ? undefined : text;
}

/** The values that a text gives to names, as in `a=1&b=2`, `A: 1` or `{"a":"1"}`. */
function valuesNamed(text: string, isWanted: (name: string) => boolean): string[] {
  const values: string[] = [];
  let done = 0;
  for (const { 0: naming, 1: assigned, 2: labelled, index } of text.matchAll(VALUE_NAME)) {
    const name = assigned ?? labelled ?? "";
    if (index < done || !isWanted(name)) continue;
    COOKIES.lastIndex = VALUE.lastIndex = index + naming.length;
    const cookies = /cookie/i.test(name) ? COOKIES.exec(text)?.[0] : undefined;
    const value = cookies ?? VALUE.exec(text)?.slice(1).join("").replace(AUTH_SCHEME, "");
    if (!value || SWITCH.test(value) || /^[{[]/.test(value)) continue;
    values.push(value);
    done = index + naming.length + value.length;
  }
  return values;
}

function mayBeFlag(word: string): boolean {
  return word.startsWith("-") && !DASHED_VALUE.test(word);
}

/** The secret that one of a command's words is, or ends in, by the flag that it comes with. */
function secretByFlag(words: readonly string[], index: number, isSecret: (name: string) => boolean): string[] {
  const [word = "", before = ""] = [words[index], words[index - 1]];
  const namesUser = (): boolean =>
    words
      .slice(Math.max(0, index - 6), index + 6)
      .some((other) => USER_FLAG.test(other) || /mysql|mariadb/.test(other));
  if (/^-p./.test(word)) {
    // MySQL's -pSecret, and not -p8080, -port or -pollInterval=5.
    const rest = word.slice(2);
    if (PORT.test(rest) || /^(?:ort|assword|rotocol)$|^[a-z][\w.-]*=./.test(rest)) return [];
    return !/^[a-z][A-Za-z_.-]*$/.test(rest) || namesUser() ? [rest] : [];
  }
  if (!FLAG.test(before) || mayBeFlag(word) || SWITCH.test(word)) return [];
  if (isSecret(before)) return [word.replace(AUTH_SCHEME, "")];
  if (before === "-u" || before === "--user") return /^[^:/]+:(?!\/\/|\d+$|[a-z]+$)(.+)$/.exec(word)?.slice(1) ?? [];
  const followsUser = words.slice(Math.max(0, index - 3), index - 1).some((other) => USER_FLAG.test(other));
  return before === "-p" && followsUser && !PORT.test(word) && !/^[/~.]/.test(word) ? [word] : [];
}

/** What a command line, a URL or a header says to be secret, by the names that `isSecret` picks. */
export function secretsInCommand(text: string, isSecret: (name: string) => boolean): string[] {
  const words = text.includes("-") ? text.split(/\s+/).map((word) => word.replace(/["']/g, "")) : [];
  const passwordsBy = (sign: string, pattern: RegExp): string[] =>
    text.includes(sign) ? [...text.matchAll(pattern)].map(([, password = ""]) => password) : [];
  return [
    ...valuesNamed(text, isSecret),
    ...words.flatMap((_, index) => secretByFlag(words, index, isSecret)),
    ...passwordsBy("@", URL_PASSWORD).flatMap((password) => [
      password,
      new URLSearchParams(`=${password}`).get("") ?? password,
    ]),
    ...passwordsBy("@", GO_PASSWORD),
    ...passwordsBy("={", ODBC_PASSWORD).flatMap((password) => [password, password.replaceAll("}}", "}")]),
  ].filter((secret) => secret && !REFERENCE.test(secret));
}

/** The parts of a literal text that look secret. `name` is the variable, header or flag that the text belongs to. */
export function secretsInText(text: string, name = ""): string[] {
  if (isSecretName(name) && !SWITCH.test(text)) {
    // A server may show only the password of a secret that is a whole URL.
    const parts = secretsInCommand(text, isSecretName).filter(({ length }) => length >= SECRET_MIN_CHARS);
    return [text.replace(AUTH_SCHEME, ""), ...parts];
  }
  const isIdentifier = (given: string): boolean => IDENTIFIER_NAME.test(snakeCase(given));
  const isPath = /^(?:[/~.]|[A-Za-z]:[\\/])/.test(text);
  const identifiers = valuesNamed(text, isIdentifier);
  const randomRuns = (
    isPath || isIdentifier(name) ? [] : (text.replace(PINNED_VERSION, "").match(RANDOM_RUN) ?? [])
  ).filter((run) => /\d/.test(run) && /[a-z]/i.test(run) && !identifiers.includes(run));
  const basic = [...text.matchAll(/\bBasic ([\w+/=]+)/g)].flatMap(([, digits = ""]) =>
    basicPasswordIn(digits) ? digits : [],
  );
  return [...(text.match(KNOWN_TOKEN) ?? []), ...secretsInCommand(text, isSecretName), ...basic, ...randomRuns];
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

export function secretsInArg(args: readonly string[], index: number): string[] {
  const [arg = "", flag = ""] = [args[index], args[index - 1]];
  const name = FLAG.test(flag) && !arg.startsWith("-") ? flag : "";
  // Unless a shell reads the argument, its value goes on past any "&", ";" or space.
  const [, assigned = "", value = ""] = (SHELL_FLAG.test(flag) ? null : ASSIGNMENT.exec(arg)) ?? [];
  return [
    ...secretsInText(arg, name),
    ...secretByFlag(args, index, isSecretName),
    ...(isSecretName(assigned) && !REFERENCE.test(value) ? secretsInText(value, assigned) : []),
  ];
}

/** Pi lets unknown fields ride along. These are the ones that hold a secret. */
export function secretExtrasOf(entry: ServerEntry): string[] {
  return Object.entries(entry).flatMap(([field, value]) =>
    !KNOWN_FIELDS.has(field) && secretsInText(JSON.stringify(value) ?? "", field).length > 0 ? [field] : [],
  );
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

/** An entry fit to show. References such as `${TOKEN}` stay readable. */
export function maskEntry(entry: ServerEntry): ServerEntry {
  const maskValue = (value: string, name: string): string => hideAll(value, secretsInValue(value, name));
  const { args, env, headers, oauth, url } = entry;
  return {
    ...entry,
    ...Object.fromEntries(secretExtrasOf(entry).map((field) => [field, MASK])),
    ...(args && { args: args.map((arg, index) => hideAll(arg, secretsInArg(args, index))) }),
    ...(env && { env: mapValues(env, maskValue) }),
    ...(headers && { headers: mapValues(headers, maskValue) }),
    ...(oauth?.clientSecret && { oauth: { ...oauth, clientSecret: maskValue(oauth.clientSecret, "clientSecret") } }),
    ...(url && { url: hideAll(url, secretsInText(url)) }),
  };
}

/**
 * Where each edited argument stood before. Masked ones look alike, so they are told apart by the word before them.
 * Where one of several that are alike even so has gone, nobody can tell which, and the rest have no origin.
 */
function originsOf(edited: readonly string[], shown: readonly string[]): (number | undefined)[] {
  const placesIn = (args: readonly string[]): Map<string, number[]> => {
    let word: string | undefined;
    return Map.groupBy(args.keys(), (at) => {
      if (args[at - 1] !== args[at]) word = args[at - 1];
      return JSON.stringify([word, args[at]]);
    });
  };
  const isOnly = (args: readonly string[], arg: string): boolean => args.indexOf(arg) === args.lastIndexOf(arg);
  const origins = edited.map((arg) =>
    String(arg).includes(MASK) && isOnly(edited, arg) && isOnly(shown, arg) ? shown.indexOf(arg) : undefined,
  );
  const before = placesIn(shown);
  for (const [label, places] of placesIn(edited))
    if (before.get(label)?.length === places.length)
      places.forEach((at, nth) => (origins[at] = before.get(label)?.[nth]));
  return origins;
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
  const restoreArgs = (args: string[]): string[] => {
    const origins = originsOf(args, shown.args ?? []);
    return args.map((arg, at) => restore("args", arg, arg, stored.args?.[origins[at] ?? -1]));
  };
  const { args, env, headers, oauth, url } = edited;
  const extras = Object.entries(edited).flatMap(([field, value]) => {
    if (KNOWN_FIELDS.has(field) || value !== MASK) return [];
    const original: unknown = stored[field as keyof ServerEntry];
    return [[field, original ?? restore(field, MASK)]];
  });
  return {
    ...edited,
    ...(Object.fromEntries(extras) as object),
    // A value of the wrong type stays as it is, for validation to name.
    ...(Array.isArray(args) && { args: restoreArgs(args) }),
    ...(isJsonObject(env) && { env: restoreMap("env", env) }),
    ...(isJsonObject(headers) && { headers: restoreMap("headers", headers) }),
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
