import { basename } from "node:path";
import type { McpFile } from "../pi/mcp-file.ts";
import { sameValue } from "../../domain/merge.ts";
import type { Scope } from "../../domain/scope.ts";
import { type ServerEntry, transportOf } from "../../domain/server-entry.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { SERVERS_PER_SCOPE_MAX } from "../../team/scopes/server-editor.ts";
import type { Handed } from "./link-keys.ts";
import { type Entries, entryFault } from "./reconcile.ts";

/** A file's entries, sorted by what Toolyard may do with them. */
export interface FileSide {
  found: Entries;
  /** Whether an entry is one that Toolyard pointed at itself. */
  isOutput(name: string, entry: ServerEntry | undefined): boolean;
  /** The entries that stay as they are. One with no fault points at Toolyard, which would call itself if it adopted it. */
  left: Map<string, { fault?: string; url?: string }>;
}

function startsGateway({ command = "", args = [] }: ServerEntry): boolean {
  const words = [command, ...args];
  const isToolyard = (word: string): boolean => /^toolyard(@|\.|$)/.test(basename(word)) || word.endsWith("cli/bin.js");
  return words.some((word, index) => isToolyard(word) && words[index + 1] === "stdio");
}

/** An entry that goes through Toolyard and has been given a new name still points at the old one. */
function renamedStandIns(
  { entries }: McpFile,
  { servers }: Scope,
  agreed: Entries,
  isOwnGateway: (url: string) => boolean,
): Handed[] {
  const stored = new Set(servers.map(({ name }) => name));
  return [...agreed].flatMap(([old, was]) => {
    if (entries.has(old) || !stored.has(old) || was.url === undefined || !isOwnGateway(was.url)) return [];
    const isIt = ([name, entry]: [string, unknown]): boolean =>
      !agreed.has(name) && !stored.has(name) && isJsonObject(entry) && sameValue(transportOf(entry), transportOf(was));
    const [name] = entries.entries().find(isIt) ?? [];
    return name === undefined ? [] : [{ name, url: was.url }];
  });
}

export function fileSideOf(
  file: McpFile,
  scope: Scope,
  agreed: Entries,
  outputs: readonly Handed[],
  isOwnGateway: (url: string) => boolean,
): FileSide {
  const renamed = renamedStandIns(file, scope, agreed, isOwnGateway);
  const isOutput: FileSide["isOutput"] = (name, entry) =>
    [...renamed, ...outputs].some((output) => output.name === name && output.url === entry?.url) ||
    (entry?.url !== undefined && entry.url === agreed.get(name)?.url && isOwnGateway(entry.url));
  const side: FileSide = { found: new Map(), left: new Map(), isOutput };
  const folded = (name: string): string => name.replaceAll("-", "_");
  // A name that the file has just given up is free again: that is a rename.
  const staying = scope.servers.filter(({ name }) => file.entries.has(name) || !agreed.has(name));
  const taken = new Map(staying.map(({ name }) => [folded(name), name]));
  for (const [name, value] of file.entries) {
    const twin = taken.get(folded(name)) ?? name;
    const problem =
      entryFault(name, value, scope.kind === "project") ||
      (twin !== name && `"${twin}" exists, and - and _ count as the same.`) ||
      (!taken.has(folded(name)) &&
        taken.size >= SERVERS_PER_SCOPE_MAX &&
        `A scope holds at most ${SERVERS_PER_SCOPE_MAX} servers.`);
    const entry = value as ServerEntry;
    if (problem) side.left.set(name, { fault: problem });
    else if (isOutput(name, entry)) side.found.set(name, entry);
    else if (entry.url === undefined ? startsGateway(entry) : isOwnGateway(entry.url))
      side.left.set(name, { url: entry.url });
    else {
      side.found.set(name, entry);
      taken.set(folded(name), name);
    }
  }
  return side;
}
