import { existsSync } from "node:fs";
import which from "which";
import type { ServerEntry } from "../../domain/server-entry.ts";
import type { Settings } from "../../domain/settings.ts";
import { interpolate, interpolatedValues, mapInterpolated, storedSecretOf, variablesIn } from "../../domain/values.ts";
import { templateOf, valueOfTemplate } from "../../domain/value-template.ts";

/** How Pi's shell starts Toolyard. It is kept while its files exist, so that another PATH rewrites nothing. */
export interface Launch {
  command: string;
  files: string[];
}

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** On Windows Pi runs a command in bash if it finds one, and otherwise in cmd.exe. Both read a path written like this. */
const quotedForWindows = (path: string): string => `"${path.replaceAll("\\", "/").replace(/[$`]/g, "\\$&")}"`;

export function commandByPaths(files: string[], home: string, platform: string = process.platform): string {
  return platform === "win32"
    ? `${files.map(quotedForWindows).join(" ")} --home ${quotedForWindows(home)}`
    : `TOOLYARD_HOME=${quoted(home)} ${files.map(quoted).join(" ")}`;
}

/** Plain `toolyard` when it is installed; otherwise this very program, by its whole path. */
export function launchFor({ environment, home }: Settings, known: Launch | undefined): Launch {
  if (known?.files.every((file) => existsSync(file))) return known;
  const onPath = which.sync("toolyard", { path: environment.PATH ?? "", nothrow: true });
  // npx and npm start put it on the PATH for their own run only.
  if (onPath && !onPath.includes("node_modules")) return { command: "toolyard", files: [onPath] };
  const files = [process.execPath, ...process.argv.slice(1, 2)];
  return { command: commandByPaths(files, home), files };
}

/** Pi runs a command only as a whole value, so `Bearer ${NAME}` becomes a line of shell that fails when a part does. */
function commandFor(
  value: string,
  isStored: (name: string) => boolean,
  launch: () => string,
  platform: string,
): string {
  const get = (name: string): string => `${launch()} secret get ${name}`;
  const alone = storedSecretOf(value);
  if (alone) return `!${get(alone)}`;
  const variables = variablesIn(value);
  const stored = [...new Set(variables.filter((name) => isStored(name)))];
  const [first] = stored;
  if (first === undefined) return value;
  const literals = interpolate(value, () => "\0").split("\0");
  if (variables.length === 1 && literals.join("") === "") return `!${get(first)}`;
  if (platform === "win32") return `!${launch()} secret fill -- "${templateOf(value, isStored)}"`;
  const text = literals.map(
    (literal, index) => literal.replace(/["$\\`]/g, "\\$&") + (variables[index] ? `\${${variables[index]}:?}` : ""),
  );
  return `!${stored.map((name) => `${name}=$(${get(name)}) && `).join("")}printf %s "${text.join("")}"`;
}

/** The reference that such a command was made from. */
function referenceIn(command: string): string | undefined {
  const template = / secret fill -- "(.*)"$/.exec(command)?.[1];
  if (template) return valueOfTemplate(template);
  const name = / secret get (\w+)$/.exec(command)?.[1];
  const restore = (_: string, escaped?: string, variable?: string): string =>
    escaped === undefined ? `\${${variable}}` : escaped.replace("$", "$$$$");
  return name ? `\${${name}}` : /printf %s "(.*)"$/s.exec(command)?.[1]?.replace(/\\(.)|\$\{(\w+):\?\}/gs, restore);
}

/** Turns an entry's values into the form in which Pi gets at Toolyard's secrets, and back. */
export interface Speller {
  written(entry: ServerEntry): ServerEntry;
  /** A value of `stored` comes back exactly as it is there. */
  source(entry: ServerEntry, stored?: ServerEntry): ServerEntry;
}

export function spellerFor(
  isStored: (name: string) => boolean,
  launch: () => string,
  platform: string = process.platform,
): Speller {
  const write = (value: string): string => commandFor(value, isStored, launch, platform);
  return {
    written: (entry) => mapInterpolated(entry, write),
    source: (entry, stored = {}) =>
      mapInterpolated(entry, (value, field) => {
        const known = interpolatedValues(stored).find((it) => it.field === field)?.value;
        return [known, referenceIn(value)].find((it) => it !== undefined && write(it) === value) ?? value;
      }),
  };
}

/** A project's file is the same on every machine, so its values stay as they were typed. */
export const AS_TYPED: Speller = { written: (entry) => entry, source: (entry) => entry };
