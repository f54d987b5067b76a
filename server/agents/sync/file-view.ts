import { basename } from "node:path";
import { type McpFile, readMcpFile } from "../pi/mcp-file.ts";
import { isStdioCommand } from "../kit/program.ts";
import { goesThroughToolyard } from "../../domain/confinement.ts";
import { slugOf, type StoredServer } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import { SERVERS_PER_SCOPE_MAX } from "../../team/scopes/server-editor.ts";
import { gatewayEntryName, type PlanInput } from "./file-plan.ts";
import type { LinkedFile } from "./linked-file.ts";
import { type Entries, entryFault } from "./reconcile.ts";
import type { Speller } from "./secret-commands.ts";

/** A scope beside one reading of its file, whose entries are sorted by what Toolyard may do with them. */
export interface FileView extends PlanInput {
  agreed: Entries;
  found: Entries;
  /** The entries that stay as they are. One with no fault points at Toolyard, which would call itself if it adopted it. */
  left: Map<string, { fault?: string; url?: string }>;
  /** Whether an entry is one that Toolyard pointed at itself. */
  isOutput(name: string, entry: ServerEntry | undefined): boolean;
  /** The servers that were removed lately, which an entry can bring back. */
  departed: StoredServer[];
  speller: Speller;
}

export async function viewOf(
  { parts, scope, state: { mode, outputs, layout } }: LinkedFile,
  file: McpFile,
  { agreed, speller, unlinking }: Pick<FileView, "agreed" | "speller"> & { unlinking?: boolean },
): Promise<FileView> {
  const { addresses, scopes, secrets, people } = parts;
  const gatewayUrl = unlinking ? undefined : addresses.gatewayUrl(slugOf(scope));
  const departed = file.entries.keys().some((name) => !agreed.has(name)) ? await scopes.departed(scope.id) : [];
  const servers = new Map([...departed.toReversed(), ...scope.servers].map(({ name, options }) => [name, options]));
  const stored = new Set(scope.servers.map(({ name }) => name));
  const isOutput: FileView["isOutput"] = (name, { url, headers } = {}) => {
    if (outputs.some((output) => output.name === name && output.url === url)) return true;
    if (url === undefined || !addresses.isOwnGateway(url)) return false;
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
  const [found, left]: [Entries, FileView["left"]] = [new Map(), new Map()];
  // A name that the file has just given up is free again: that is a rename.
  const staying = scope.servers.filter(({ name }) => file.entries.has(name) || !agreed.has(name));
  const taken = new Map(staying.map(({ name }) => [namespaceOf(name), name]));
  for (const [name, value] of file.entries) {
    const twin = taken.get(namespaceOf(name)) ?? name;
    const problem =
      entryFault(name, value, scope.kind === "project") ||
      (twin !== name && `Pi takes it for the same server as "${twin}".`) ||
      (!taken.has(namespaceOf(name)) &&
        taken.size >= SERVERS_PER_SCOPE_MAX &&
        `The limit is ${SERVERS_PER_SCOPE_MAX} servers.`);
    const entry = (value ?? {}) as ServerEntry;
    const { url, command = "", args = [] } = entry;
    if (problem) left.set(name, { fault: problem });
    else if (isOutput(name, entry)) found.set(name, entry);
    else if (url === undefined ? isStdioCommand([command, ...args]) : addresses.isOwnGateway(url))
      left.set(name, { url });
    else {
      found.set(name, entry);
      taken.set(namespaceOf(name), name);
    }
  }
  const replaced = [...(layout ? readMcpFile("", layout.text).entries : [])].filter(
    ([name, entry]) => layout?.standIns.includes(name) && !entryFault(name, entry, true),
  );
  const versions = [found, agreed, new Map(replaced) as Entries];
  const known = (name: string): ServerEntry[] => versions.flatMap((entries) => entries.get(name) ?? []);
  return {
    ...{ scope, mode, gatewayUrl, agreed, found, left, isOutput, departed, speller, known },
    gatewayEntry: known(gatewayEntryName(scope)).find((entry) => isOutput(gatewayEntryName(scope), entry)),
    toolsOf: ({ name }) => parts.toolsOf(people.owner, scope, name),
    isGranted: (server) => secrets.isGranted(people.owner.id, scope, server),
  };
}
