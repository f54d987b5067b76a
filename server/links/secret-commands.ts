import { existsSync } from "node:fs";
import which from "which";
import type { ServerEntry } from "../model/server-entry.ts";
import type { Settings } from "../model/settings.ts";
import { interpolate, interpolatedValues, storedSecretOf, variablesIn } from "../model/values.ts";
import type { Launch, Spelling } from "./link-state.ts";

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** Plain `toolyard` when it is installed; otherwise this very program, by its whole path. */
export function launchFor({ environment, home }: Settings, known: Launch | undefined): Launch {
  if (known?.files.every((file) => existsSync(file))) return known;
  const onPath = which.sync("toolyard", { path: environment.PATH ?? "", nothrow: true });
  // npx and npm start put it on the PATH for their own run only.
  if (onPath && !onPath.includes("node_modules")) return { command: "toolyard", files: [onPath] };
  const files = [process.execPath, ...process.argv.slice(1, 2)];
  return { command: `TOOLYARD_HOME=${quoted(home)} ${files.map(quoted).join(" ")}`, files };
}

/** Pi runs a command only as a whole value, so `Bearer ${NAME}` becomes a line of shell that fails when a part does. */
function commandFor(value: string, isStored: (name: string) => boolean, launch: () => string): string {
  const get = (name: string): string => `${launch()} secret get ${name}`;
  const alone = storedSecretOf(value);
  if (alone) return `!${get(alone)}`;
  const variables = variablesIn(value);
  const stored = [...new Set(variables.filter((name) => isStored(name)))];
  const [first] = stored;
  if (first === undefined) return value;
  const literals = interpolate(value, () => "\0").split("\0");
  if (variables.length === 1 && literals.join("") === "") return `!${get(first)}`;
  const text = literals.map(
    (literal, index) => literal.replace(/["$\\`]/g, "\\$&") + (variables[index] ? `\${${variables[index]}:?}` : ""),
  );
  return `!${stored.map((name) => `${name}=$(${get(name)}) && `).join("")}printf %s "${text.join("")}"`;
}

/** The values of an entry that must be spelled differently for Pi to get at Toolyard's secrets. */
export function spellingsFor(
  server: string,
  entry: ServerEntry,
  isStored: (name: string) => boolean,
  launch: () => string,
): Spelling[] {
  return interpolatedValues(entry)
    .map(({ field, value }) => ({ server, field, source: value, written: commandFor(value, isStored, launch) }))
    .filter(({ source, written }) => source !== written);
}

/** Turns a server's values into their written form, or back. */
export function respell(
  server: string,
  entry: ServerEntry,
  spellings: readonly Spelling[],
  to: "written" | "source",
): ServerEntry {
  const from = to === "written" ? "source" : "written";
  return interpolatedValues(entry).reduce((result, { field, name, value }) => {
    const spelling = spellings.findLast((it) => it.server === server && it.field === field && it[from] === value);
    const group = field.slice(0, field.indexOf(".")) as "env" | "headers" | "oauth";
    return spelling ? { ...result, [group]: { ...result[group], [name]: spelling[to] } } : result;
  }, entry);
}
