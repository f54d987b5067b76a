import { basename } from "node:path";
import type { McpFile } from "../agent-files/mcp-file.ts";
import { entryProblems, serverNameProblem } from "../model/entry-rules.ts";
import { invalidFields } from "../model/errors.ts";
import type { Scope } from "../model/scope.ts";
import { type ServerEntry, withChanges } from "../model/server-entry.ts";
import { isJsonObject } from "../model/tools.ts";
import { SERVERS_PER_SCOPE_MAX } from "../scopes/server-editor.ts";
import type { LinkState } from "./link-state.ts";
import { respell } from "./secret-commands.ts";

/** A file's entries, sorted by what Toolyard may do with them. Its own output is in none of these. */
export interface FileSide {
  /** Entries that merge, spelled as the scope spells them. */
  servers: Map<string, ServerEntry>;
  /** Entries that stay as they are, each with what is wrong. */
  invalid: Map<string, string>;
  /** Entries that someone else pointed at Toolyard. Adopted, they would make it call itself. */
  loops: Set<string>;
}

function startsGateway({ command = "", args = [] }: ServerEntry): boolean {
  const words = [command, ...args];
  const isToolyard = (word: string): boolean => /^toolyard(@|\.|$)/.test(basename(word)) || word.endsWith("cli/bin.js");
  return words.some((word, index) => isToolyard(word) && words[index + 1] === "stdio");
}

export function fileSideOf(
  file: McpFile,
  scope: Scope,
  state: LinkState,
  isOwnGateway: (url: string) => boolean,
): FileSide {
  const side: FileSide = { servers: new Map(), invalid: new Map(), loops: new Set() };
  const folded = (name: string): string => name.replaceAll("-", "_");
  const agreed = new Map(state.agreed);
  // A name that the file has just given up is free again: that is a rename.
  const staying = scope.servers.filter(({ name }) => file.entries.has(name) || !agreed.has(name));
  const taken = new Map(staying.map(({ name }) => [folded(name), name]));
  for (const [name, value] of file.entries) {
    if (isJsonObject(value) && state.outputs.some((output) => output.name === name && output.url === value.url))
      continue;
    const twin = taken.get(folded(name)) ?? name;
    const problem =
      serverNameProblem(name) ??
      (invalidFields(entryProblems(value, { inProject: scope.slug !== null })).message.replaceAll("\n", " ") ||
        (twin !== name && `"${twin}" exists, and - and _ count as the same.`) ||
        (!taken.has(folded(name)) &&
          taken.size >= SERVERS_PER_SCOPE_MAX &&
          `A scope holds at most ${SERVERS_PER_SCOPE_MAX} servers.`));
    const entry = value as ServerEntry;
    if (problem) side.invalid.set(name, problem);
    else if (entry.url === undefined ? startsGateway(entry) : isOwnGateway(entry.url)) side.loops.add(name);
    else {
      const rules = state.derived.includes(name)
        ? (agreed.get(name) ?? scope.servers.find((server) => server.name === name)?.entry)
        : undefined;
      const own = rules
        ? withChanges(entry, { exposure: rules.exposure ?? null, toolExposure: rules.toolExposure ?? null })
        : entry;
      side.servers.set(name, respell(name, own, state.spellings, "source"));
      taken.set(folded(name), name);
    }
  }
  return side;
}

/** Such an entry is neither read nor written over. */
export function isFrozen(side: FileSide, name: string): boolean {
  return side.invalid.has(name) || side.loops.has(name);
}
