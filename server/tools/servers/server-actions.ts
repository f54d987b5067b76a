import type { Resolution } from "../../domain/conflicts.ts";
import { entryProblems } from "../../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Narrowing } from "../../domain/layers.ts";
import { mergedRules } from "../../domain/merged-edits.ts";
import type { Caller } from "../../domain/people.ts";
import { addressOf, type Scope } from "../../domain/scope.ts";
import { isOverride } from "../../domain/server-entry.ts";
import { typingSlips } from "../../domain/typing-slips.ts";
import { checkConnection } from "../../upstream/check.ts";
import { type ReportParts, reportServer, type ServerReport, wholeReport } from "./server-reports.ts";

/** How long an edit waits for a read-only server to say which of its tools only read. */
const LISTING_WAIT_MS = 15_000;

interface FileStatus {
  file?: string;
  problems: string[];
  notices: string[];
}

interface ActionParts extends ReportParts {
  links: { sync(scopeId: string, options?: { write: boolean }): Promise<void>; status(scope: Scope): FileStatus };
}

export type OwnChoices = Narrowing & Resolution & { base?: Narrowing };

/** Connects every server, and waits. */
export async function checkServers(
  parts: ActionParts,
  caller: Caller,
): Promise<{ servers: ServerReport[]; files: (FileStatus & { scope: string })[] }> {
  const { scopes, reach, catalogs, links } = parts;
  const [own, scope] = [scopes.own(caller.person), scopes.require(caller.scopeId)];
  const layers = caller.projectOnly || scope === own ? [scope] : [own, scope];
  await Promise.all(layers.map(({ id }) => links.sync(id)));
  await Promise.all(catalogs.view(caller).servers.map(({ connection }) => checkConnection(connection)));
  return {
    servers: reach.serversOf(caller).map((server) => reportServer(parts, caller, server).whole()),
    files: layers.map((layer) => ({ scope: addressOf(layer), ...links.status(layer) })),
  };
}

export async function reconnectServer(parts: ReportParts, caller: Caller, name: string): Promise<ServerReport> {
  const server = parts.reach.require(caller, name);
  const own = parts.catalogs.view(caller).server(name)?.connection;
  if (!own) throw new ToolyardError("conflict", `"${name}" is turned off, or does not run on this host.`);
  const inUse = parts.connections.everyFolder(caller, server).filter(({ state }) => state !== "stopped");
  await Promise.all((inUse.length > 0 ? inUse : [own]).map((connection) => connection.reconnect()));
  return wholeReport(parts, caller, name);
}

/** Pi's file names a read-only server's allowed tools one by one, so they must be known. */
export async function listIfReadOnly(
  { reach, catalogs, links }: ActionParts,
  caller: Caller,
  name: string,
): Promise<void> {
  if (!reach.serversOf({ ...caller, server: name })[0]?.readOnly) return;
  await catalogs.listed(caller, LISTING_WAIT_MS, ({ reached }) => reached.name === name);
  await links.sync(caller.scopeId, { write: true });
}

/** Narrows a project's server for the caller alone. */
export async function setOwnChoices(
  { reach, connections }: ReportParts,
  caller: Caller,
  name: string,
  { enabled, readOnly, approvals, base, choices, seen, ...exposure }: OwnChoices,
): Promise<void> {
  const server = reach.require(caller, name);
  if (server.scope.kind === "personal")
    throw new ToolyardError("conflict", "This is your own server, so edit it directly.");
  const toolNames = connections.lastKnown(caller, server).listing?.tools.map(({ name }) => name);
  const invalid = isOverride(exposure)
    ? entryProblems(exposure, { inProject: true })
    : { "": "You can set only enabled, exposure, toolExposure, readOnly and approvals." };
  const problems = Object.keys(invalid).length > 0 ? invalid : typingSlips(exposure, server.narrowing, toolNames);
  if (Object.keys(problems).length > 0) throw invalidFields(problems);
  const edited = {
    ...exposure,
    ...(enabled === false && { enabled }),
    ...(readOnly && { readOnly }),
    ...(approvals?.length && { approvals }),
  };
  await reach.narrow(caller.person, server.scope, name, (now) =>
    base ? mergedRules("your own choices", now, edited, { base, choices, seen }) : edited,
  );
}
