/** Pi's syntax for `env` values, `headers` values and `oauth.clientSecret`. */
const SPECIAL = /\$(?:([$!])|\{([A-Za-z_][A-Za-z0-9_]*)\}|([A-Za-z_][A-Za-z0-9_]*))/g;
const SECRET_COMMAND = /^!toolyard secret get ([A-Za-z_][A-Za-z0-9_]*)$/;

export const VARIABLE_NAME = /^[A-Za-z_][A-Za-z0-9_]*$/;

/** Any text, as the name of a variable. */
export function variableName(text: string): string {
  return text.replace(/\W|^(?=\d)/g, "_").toUpperCase();
}

/** The shell command of a `!command` value. */
export function commandOf(value: string): string | undefined {
  return value.startsWith("!") ? value.slice(1) : undefined;
}

/** The secret that a `!toolyard secret get NAME` value names. */
export function storedSecretOf(value: string): string | undefined {
  return SECRET_COMMAND.exec(value)?.[1];
}

/** One pass: a variable's value is never read for further references. */
export function interpolate(value: string, variable: (name: string) => string): string {
  return value.replace(
    SPECIAL,
    (_match, escaped?: string, braced?: string, bare?: string) => escaped ?? variable(braced ?? bare ?? ""),
  );
}

export function variablesIn(value: string): string[] {
  if (commandOf(value) !== undefined) return [];
  return [...value.matchAll(SPECIAL)].flatMap((match) => match[2] ?? match[3] ?? []);
}

/** Writes text so that it is neither expanded nor run. */
export function escapeValue(text: string): string {
  return text.replaceAll("$", () => "$$").replace(/^!/, () => "$!");
}

/** The values of an entry that are interpolated, each with its field path. */
export function interpolatedValues(entry: {
  env?: Record<string, string>;
  headers?: Record<string, string>;
  oauth?: { clientSecret?: string };
}): { field: string; name: string; value: string }[] {
  const secret = entry.oauth?.clientSecret;
  const groups = {
    env: entry.env,
    headers: entry.headers,
    oauth: secret === undefined ? {} : { clientSecret: secret },
  };
  return Object.entries(groups).flatMap(([group, values]) =>
    Object.entries(values ?? {}).map(([name, value]) => ({ field: `${group}.${name}`, name, value })),
  );
}

/** The entry with each of those values changed. */
export function mapInterpolated<T extends Parameters<typeof interpolatedValues>[0]>(
  entry: T,
  change: (value: string, field: string, name: string) => string,
): T {
  return interpolatedValues(entry).reduce((result, { field, name, value }) => {
    const group = field.slice(0, field.indexOf(".")) as "env" | "headers" | "oauth";
    const changed = change(value, field, name);
    return changed === value ? result : { ...result, [group]: { ...result[group], [name]: changed } };
  }, entry);
}
