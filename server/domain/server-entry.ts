import type { ApprovalRule } from "./approvals.ts";
import type { ExposureSettings } from "./exposure.ts";

/** One `mcpServers` entry in Pi's format. Unknown keys ride along untouched. The types `sse` and `openapi` are ours. */
export interface ServerEntry extends ExposureSettings {
  type?: "stdio" | "http" | "streamable-http" | "sse" | "openapi";
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  /** The URL of a REST API's document, or the name of an upload. `url` is then the base of its requests. */
  openapi?: string;
  headers?: Record<string, string>;
  oauth?: OAuthSettings;
  auth?: { provider: string };
  enabled?: boolean;
  description?: string;
  /** Seconds per request. */
  timeout?: number;
  protocol?: "auto" | "2026-07-28";
}

export interface OAuthSettings {
  /** Toolyard's addition. With `client_credentials` the client acts as itself, and no person signs in. */
  grantType?: "authorization_code" | "client_credentials";
  clientId?: string;
  clientSecret?: string;
  callbackPort?: number;
  callbackUrl?: string;
  scope?: string;
  clientName?: string;
  clientRegistration?: "auto" | "dcr" | "cimd";
  authServerMetadataUrl?: string;
  /** Toolyard's additions, for a provider that publishes no metadata. */
  authorizationUrl?: string;
  tokenUrl?: string;
}

/** The limits that a server's author, a project and a member can each set. They add up. */
export interface Restraints {
  /** Hide every tool that is not annotated as read-only, also those that come later. */
  readOnly?: boolean;
  /** Ordered. They hold only at the gateway. */
  approvals?: ApprovalRule[];
}

/** What a confined server may reach beyond the paths that its entry names. */
export interface ConfineOptions {
  /** It may write in these. */
  folders?: string[];
  /** `name`, `name:port` or `*.name`. `ANY_HOST` gives it the host's whole network. */
  hosts?: string[];
}

/** What Toolyard knows about a server beyond Pi's format. None of it is written to an agent's file as it is. */
export interface ServerOptions extends Restraints {
  /** Withhold new and changed definitions until they are reviewed. It holds only at the gateway. */
  pinned?: boolean;
  /** Tell the server its folder through `roots`. */
  roots?: boolean;
  /** Under `toolyard stdio`, run where the agent was started, and have that as its root if the agent has roots. */
  followsAgent?: boolean;
  /** Let the server ask the client's model for completions. */
  sampling?: boolean;
  /** Point the entry in Pi's file at this server's gateway URL. */
  throughToolyard?: boolean;
  /** Reworded tool descriptions, by the server's own tool name. */
  descriptions?: Record<string, string>;
  /** Where a project's local server runs. The default is each agent's machine. */
  runsOn?: "host" | "agent";
  /** One process of a local server for all of a person's client sessions, in place of one each. */
  perPerson?: boolean;
  /** One connection for all of a project's members, in place of one each. */
  shared?: boolean;
  /** Confine a local server to these folders and hosts. `false` waives the confinement that it has by default. */
  confine?: ConfineOptions | false;
  /** The registry's name and version for it, and the package or URL that was taken. */
  fromRegistry?: { name: string; version: string; kind: "npm" | "pypi" | "oci" | "remote"; target: string };
  /** A project's URL that an admin wrote may be a private address. The editor sets this; nobody else can. */
  reachesPrivate?: boolean;
}

export interface ServerConfig {
  entry: ServerEntry;
  options: ServerOptions;
}

export type TransportKind = "stdio" | "http" | "sse" | "openapi";

export const DEFAULT_TIMEOUT_SECONDS = 60;
export const MODERN_PROTOCOL = "2026-07-28";

/** Together they say where a server's secrets go, so they are compared and merged as one value. */
export const TRANSPORT_FIELDS = [
  "type",
  "command",
  "args",
  "cwd",
  "env",
  "url",
  "openapi",
  "headers",
  "oauth",
  "auth",
] as const;

/** All that a project may change in a person's server of the same name. */
export const OVERRIDE_FIELDS = ["enabled", "exposure", "toolExposure"] as const;

export function transportOf(entry: ServerEntry): Pick<ServerEntry, (typeof TRANSPORT_FIELDS)[number]> {
  return Object.fromEntries(TRANSPORT_FIELDS.flatMap((field) => (field in entry ? [[field, entry[field]]] : [])));
}

/** The entry with these fields as `source` has them, or lacks them. */
export function withFieldsOf(
  source: ServerEntry,
  fields: readonly (keyof ServerEntry)[],
  entry: ServerEntry,
): ServerEntry {
  return withChanges(entry, Object.fromEntries(fields.map((field) => [field, source[field] ?? null])));
}

export function withTransportOf(source: ServerEntry, entry: ServerEntry): ServerEntry {
  return withFieldsOf(source, TRANSPORT_FIELDS, entry);
}

export function transportKind(entry: ServerEntry): TransportKind {
  if (entry.url === undefined) return "stdio";
  return entry.type === "sse" || entry.type === "openapi" ? entry.type : "http";
}

/** A project entry that names no transport adjusts each person's own server of that name. */
export function isOverride(entry: ServerEntry): boolean {
  return !("command" in entry || "url" in entry || "type" in entry);
}

/** Whether a person signs in to it. */
export function usesOAuth(entry: ServerEntry): boolean {
  return needsToken(entry) && entry.oauth?.grantType !== "client_credentials";
}

export function usesClientCredentials(entry: ServerEntry): boolean {
  return needsToken(entry) && entry.oauth?.grantType === "client_credentials";
}

/** Why Pi cannot connect to a server by itself, as the rest of a sentence about it. */
export function beyondPi(entry: ServerEntry): string | undefined {
  if (entry.type === "sse") return "speaks legacy SSE";
  if (entry.type === "openapi") return "is a REST API";
  return usesClientCredentials(entry) ? "signs in with client credentials" : undefined;
}

function needsToken(entry: ServerEntry): boolean {
  const hasAuthorization = Object.keys(entry.headers ?? {}).some((name) => name.toLowerCase() === "authorization");
  // A REST API does not say by itself where to sign in.
  if (entry.type === "openapi" && !entry.oauth) return false;
  return entry.url !== undefined && !entry.auth && !hasAuthorization;
}

/** Pi takes names that differ only in `-` and `_` for the same server. */
export function sameServerName(a: string, b: string): boolean {
  return a.replaceAll("-", "_") === b.replaceAll("-", "_");
}

export function isLoopbackHost(hostname: string): boolean {
  return hostname === "localhost" || hostname === "127.0.0.1" || hostname === "[::1]";
}

/** The command line or the URL, for people to read. */
export function describeTransport(entry: ServerEntry): string {
  return entry.url ?? [entry.command ?? "", ...(entry.args ?? [])].join(" ");
}

/** Lays changed fields over a value, keeping its key order. `null` removes a field. */
export function withChanges<T extends object>(value: T, changes: object): T {
  const removed = new Set(Object.entries(changes).flatMap(([key, change]) => (change === null ? [key] : [])));
  return Object.fromEntries(Object.entries({ ...value, ...changes }).filter(([key]) => !removed.has(key))) as T;
}

/** Nothing sent there travels in the clear. */
export function isSecureUrl(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopbackHost(url.hostname));
}
