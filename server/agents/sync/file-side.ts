import { basename } from "node:path";
import type { McpFile } from "../pi/mcp-file.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import type { StoredServer } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { SERVERS_PER_SCOPE_MAX } from "../../team/scopes/server-editor.ts";
import { gatewayEntryName, type PlanInput } from "./file-plan.ts";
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

export interface Reading extends Pick<PlanInput, "scope" | "mode" | "gatewayUrl"> {
  agreed: Entries;
  /** The servers that were removed lately, which an entry can bring back. */
  departed: StoredServer[];
}

export function fileSideOf(
  file: McpFile,
  { scope, mode, gatewayUrl, agreed, departed }: Reading,
  outputs: readonly Handed[],
  isOwnGateway: (url: string) => boolean,
): FileSide {
  const servers = new Map([...departed.toReversed(), ...scope.servers].map(({ name, options }) => [name, options]));
  const stored = new Set(scope.servers.map(({ name }) => name));
  const isOutput: FileSide["isOutput"] = (name, { url, headers } = {}) => {
    if (outputs.some((output) => output.name === name && output.url === url)) return true;
    if (url === undefined || !isOwnGateway(url)) return false;
    // A renamed entry still points at its old name.
    const old = basename(url);
    const isRenamed = stored.has(old) && !file.entries.has(old) && !agreed.has(name) && !stored.has(name) && !headers;
    // One that came by git and points where Toolyard would point it is Toolyard's, unless it has a key of its own.
    const isExpected =
      mode === "gateway"
        ? name === gatewayEntryName(scope) && url === gatewayUrl
        : goesThroughToolyard(servers.get(name) ?? {}) && url === `${gatewayUrl}/servers/${name}`;
    return agreed.get(isRenamed ? old : name)?.url === url || (isExpected && !headers);
  };
  const side: FileSide = { found: new Map(), left: new Map(), isOutput };
  const folded = (name: string): string => name.replaceAll("-", "_");
  // A name that the file has just given up is free again: that is a rename.
  const staying = scope.servers.filter(({ name }) => file.entries.has(name) || !agreed.has(name));
  const taken = new Map(staying.map(({ name }) => [folded(name), name]));
  for (const [name, value] of file.entries) {
    const twin = taken.get(folded(name)) ?? name;
    const problem =
      entryFault(name, value, scope.kind === "project") ||
      (twin !== name && `Pi takes it for the same server as "${twin}".`) ||
      (!taken.has(folded(name)) &&
        taken.size >= SERVERS_PER_SCOPE_MAX &&
        `The limit is ${SERVERS_PER_SCOPE_MAX} servers.`);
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
