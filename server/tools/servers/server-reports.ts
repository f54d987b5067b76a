import type { RuleSet } from "../../domain/approvals.ts";
import type { ErrorCode } from "../../domain/errors.ts";
import { type Exposure, EXPOSURES, type ExposureSettings } from "../../domain/exposure.ts";
import type { Narrowing } from "../../domain/layers.ts";
import type { Caller, Person } from "../../domain/people.ts";
import { addressOf, identityOf, type Scope, slugOf } from "../../domain/scope.ts";
import { maskEntry } from "../../domain/secrets.ts";
import {
  isOverride,
  type ServerEntry,
  type ServerOptions,
  transportKind,
  type TransportKind,
  usesOAuth,
} from "../../domain/server-entry.ts";
import type { ToolDefinition } from "../../domain/tools.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import type { ConnectionState } from "../../upstream/connection.ts";
import type { Listing } from "../../upstream/listing.ts";
import { signInTarget } from "../../upstream/oauth/target.ts";
import type { Catalogs } from "../catalog/catalogs.ts";
import { serverTools, whyWithheld } from "../catalog/server-tools.ts";
import type { LearnedShapes } from "../codemode/learned-shapes.ts";
import { unaccepted } from "../guardrails/pins.ts";
import type { CatalogTool } from "../catalog/catalog.ts";

/** `elsewhere` is a project's local server, which runs on the member's own machine. */
export type ServerState = ConnectionState | "disabled" | "elsewhere";

export interface ServerSummary {
  name: string;
  /** The scope that defines it, and so the one to edit it in: `me` or a project's slug. */
  definedIn: string;
  /** Stays the same through a rename. */
  id: string;
  revision: number;
  /** Masked, and after Pi's merge. */
  entry: ServerEntry;
  options: ServerOptions;
  transport: TransportKind;
  /** The project's entry that adjusts this personal server. */
  override?: { entry: ServerEntry; options: ServerOptions; revision: number };
  /** The exposure of the person's own server of the same name, whose `hidden` wins at the gateway. */
  personal?: ExposureSettings;
  narrowing?: Narrowing;
  /** Whether the project or the person has made it read-only. */
  readOnly: boolean;
  /** Every party's approval rules. */
  ruleSets: readonly RuleSet[];
  /** Present when it is pinned or locked. */
  pin?: { toReview: number; problem?: string };
  state: ServerState;
  problem?: { code: ErrorCode; message: string; stderr?: string };
  /** Where a local server runs for this caller. Null means an empty folder of its own. */
  folder: string | null;
  /** How many processes of a local server run for this person. */
  processes: number;
  /** Null until the server has listed its tools. */
  toolCounts: Record<Exposure, number> | null;
  gatewayUrl: string;
}

/** Its `definition` is as the server wrote it. A reworded description is in the server's `options.descriptions`. */
export interface ToolReport extends Omit<CatalogTool, "isScript" | "formerNames"> {
  /** The TypeScript type of the caller's earlier results. */
  learnedResultType?: string;
}

export interface ServerReport extends ServerSummary {
  tools: ToolReport[];
  about?: Omit<Listing, "tools">;
}

export interface ReportParts extends UpstreamParts<"reach" | "scopes" | "addresses" | "connections" | "oauth"> {
  catalogs: Catalogs;
  shapes: LearnedShapes;
}

export function knownTools(
  parts: Pick<ReportParts, "reach" | "connections">,
  person: Person,
  scope: Scope,
  name: string,
): ToolDefinition[] {
  const caller = { person, scopeId: scope.id };
  const [server] = parts.reach.serversOf({ ...caller, server: name });
  return (server && latestListing(parts, caller, server)?.tools) ?? [];
}

/** `idleOverrides` are the project's entries that adjust a server which the caller does not have. */
export function listServers(
  parts: ReportParts,
  caller: Caller,
): { servers: ServerSummary[]; idleOverrides: { name: string; entry: ServerEntry }[] } {
  const servers = parts.reach.serversOf(caller).map((server) => reportServer(parts, caller, server).summary);
  const idle = parts.scopes
    .require(caller.scopeId)
    .servers.filter(({ name, entry }) => isOverride(entry) && !servers.some((server) => server.name === name));
  return { servers, idleOverrides: idle.map(({ name, entry }) => ({ name, entry })) };
}

export function wholeReport(parts: ReportParts, caller: Caller, name: string): ServerReport {
  return reportServer(parts, caller, parts.reach.require(caller, name)).whole();
}

/** A server as the panel and the command line show it. It starts nothing. */
export function reportServer(
  parts: ReportParts,
  caller: Caller,
  server: ReachedServer,
): { summary: ServerSummary; whole(): ServerReport } {
  const { catalogs, connections, scopes, addresses, shapes } = parts;
  const { name, entry, stored, override, personal, narrowing, readOnly = false, ruleSets = [], pin } = server;
  const viewed = catalogs.view(caller).server(name);
  const own = viewed?.connection;
  // An agent may be using it in a folder or a process of its own while the panel's connection rests.
  const inUse = connections.everyFolder(caller, server).filter(({ state }) => state !== "stopped");
  const connection =
    own?.state === "stopped" ? (inUse.find(({ state }) => state === "connected") ?? inUse[0] ?? own) : own;
  const listing =
    (connection && connections.sessions.ownerOf(connection) ? connection : own)?.listing ??
    connections.lastKnown(caller, server).listing;
  const tools = [...(viewed && own?.listing === listing ? viewed : serverTools(server, listing)).byName.values()];
  const refusal =
    connection && !connection.problem && usesOAuth(entry)
      ? parts.oauth.knownRefusal(signInTarget(caller.person, server))
      : undefined;
  const problem = connection?.failure ?? refusal;
  const summary: ServerSummary = {
    name,
    definedIn: addressOf(server.scope),
    id: identityOf(stored),
    revision: stored.revision,
    entry: maskEntry(entry),
    options: stored.options,
    transport: transportKind(entry),
    override: override && { entry: override.entry, options: override.options, revision: override.revision },
    personal: personal && { exposure: personal.exposure, toolExposure: personal.toolExposure },
    narrowing,
    readOnly,
    ruleSets,
    pin: pin && {
      toReview: pin.problem ? 0 : unaccepted(pin, latestListing(parts, caller, server) ?? { tools: [] }).length,
      problem: pin.problem,
    },
    state: !server.enabled ? "disabled" : refusal ? "needs-auth" : (connection?.state ?? "elsewhere"),
    problem: problem && { code: problem.code, message: problem.message, stderr: problem.stderr },
    folder: connections.targetOf(caller, server).folder ?? null,
    processes: transportKind(entry) === "stdio" ? inUse.filter(({ isRunning }) => isRunning).length : 0,
    toolCounts: listing
      ? (Object.fromEntries(
          EXPOSURES.map((wanted) => [wanted, tools.filter(({ exposure }) => exposure === wanted).length]),
        ) as Record<Exposure, number>)
      : null,
    gatewayUrl: addresses.gatewayUrl(slugOf(scopes.require(caller.scopeId)), name),
  };
  return {
    summary,
    whole() {
      if (!listing) return { ...summary, tools: [] };
      const { tools: definitions, ...about } = listing;
      const reports = tools.map((tool, index) => ({
        ...tool,
        definition: definitions[index] ?? tool.definition,
        withheld: whyWithheld(server, definitions[index] ?? tool.definition),
        learnedResultType: shapes.typeOf(caller, tool),
      }));
      return { ...summary, about, tools: reports };
    },
  };
}

/** An agent's own connection may have met a change that the panel's has not, so that one comes first. */
export function latestListing(
  { connections }: Pick<ReportParts, "connections">,
  caller: Caller,
  server: ReachedServer,
): Listing | undefined {
  const { pin } = server;
  const live = connections
    .everyFolder(caller, server)
    .flatMap(({ state, listing, target }) => (state === "connected" && listing && !target.apps ? [listing] : []));
  const changed = pin && live.find((listing) => unaccepted(pin, listing).length > 0);
  return changed ?? live[0] ?? connections.lastKnown(caller, server).listing;
}
