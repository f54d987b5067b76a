import { isJsonObject, type JsonObject } from "../../domain/tools.ts";
import { storedSecretOf } from "../../domain/values.ts";
import { type AgentId, agentOf, AGENTS } from "../agents.ts";
import { objectAt, valueAt } from "../kit/settings/config-file.ts";
import { pairsOf } from "../../files/config-syntax.ts";
import { type Findings, type Format, type FoundServer, refuseTooMany } from "./found-server.ts";

/** The keys that hold servers, and the client that each one gives away. */
const CONTAINERS = new Map<string, Format>([
  ["mcpServers", "unknown"],
  ...AGENTS.flatMap(({ id, dialect }) => dialect?.tellingKeys?.map((key) => [key, id] as const) ?? []),
]);
/** Where VS Code's workspace and dev container files keep their settings. */
const WRAPPERS = ["settings", "customizations", "vscode", "mcp"];
const TRANSPORT_KEYS = ["command", "url", "serverUrl", "httpUrl", "transport"];
const PI_KEYS = ["exposure", "toolExposure"];
const GEMINI_RULES = [
  ["mcp", "allowed"],
  ["mcp", "excluded"],
  ["tools", "exclude"],
  ["tools", "confirmationRequired"],
  ["excludeTools"],
];
const TELLING_KEYS: [Format, string[]][] = [
  ...AGENTS.map(({ id, dialect }): [Format, string[]] => [id, dialect?.tellingFields ?? []]),
  ["unknown", ["disabled", "disabledTools", "autoApprove", "alwaysAllow", "transportType", "envFile"]],
];

export function looksLikeEntry(value: unknown): value is JsonObject {
  if (!isJsonObject(value)) return false;
  // A server may itself be named "url" or "command".
  return TRANSPORT_KEYS.some((key) => key in value && !isJsonObject(value[key])) || "path" in objectAt(value.command);
}

function hasPiMark(entry: JsonObject): boolean {
  const values = [entry.env, entry.headers].flatMap((group) => Object.values(objectAt(group)));
  return (
    PI_KEYS.some((key) => key in entry) ||
    "provider" in objectAt(entry.auth) ||
    values.some((value) => typeof value === "string" && storedSecretOf(value) !== undefined)
  );
}

/** Pi has `oauth.callbackPort` too, but needs no `type`. */
const hasClaudeCallback = (entry: JsonObject): boolean =>
  "type" in entry && "callbackPort" in objectAt(entry.oauth) && !hasPiMark(entry);

/** Pi's format can run commands, so it is assumed only on evidence, and when no other client's fields are there. */
function guessFormat(root: JsonObject, servers: readonly FoundServer[]): Format {
  if ("autoEnableCodemode" in root) return "pi";
  const entries = servers.map(({ raw }) => objectAt(raw));
  if (isJsonObject(root.projects) || entries.some(hasClaudeCallback)) return "claude-code";
  if (GEMINI_RULES.some((path) => Array.isArray(valueAt(root, ...path)))) return "gemini";
  const told = TELLING_KEYS.find(([, keys]) => entries.some((entry) => keys.some((key) => key in entry)))?.[0];
  if (told) return told;
  return entries.some(hasPiMark) ? "pi" : "unknown";
}

function serversIn(container: unknown, format: Format): FoundServer[] {
  if (isJsonObject(container)) return pairsOf(container).map(([name, raw]) => ({ name, raw, format }));
  return (Array.isArray(container) ? container : []).map((raw) => unnamedServer(raw, format));
}

function unnamedServer(raw: unknown, format: Format): FoundServer {
  const { name } = objectAt(raw);
  return { name: typeof name === "string" ? name : undefined, raw, format };
}

/** VS Code's settings have `mcp.servers` too, but other types. A nested entry wins over an old one of its name. */
function openCodeServers({ servers, ...older }: JsonObject): FoundServer[] {
  const isTelling = (raw: unknown): boolean => /^(?:local|remote)$/.test(String(objectAt(raw).type));
  if (!Object.values(objectAt(servers)).some(isTelling)) return [];
  return serversIn({ ...older, ...objectAt(servers) }, "opencode").filter(({ raw }) => looksLikeEntry(raw));
}

function containedServers(root: JsonObject): FoundServer[] {
  return pairsOf(root).flatMap(([key, value]) => {
    if (looksLikeEntry(value)) return [];
    const ofOpenCode = key === "mcp" ? openCodeServers(objectAt(value)) : [];
    if (ofOpenCode.length > 0) return ofOpenCode;
    const nested = WRAPPERS.includes(key) && isJsonObject(value) ? containedServers(value) : [];
    const format = CONTAINERS.get(key);
    if (nested.length > 0 || format === undefined) return nested;
    // In Gemini CLI's settings, "mcp" holds rules.
    return serversIn(value, format).filter(({ raw }) => key !== "mcp" || isJsonObject(raw));
  });
}

function projectServers(root: JsonObject): FoundServer[] {
  return AGENTS.flatMap(({ id, label, config }) =>
    (config?.serversOfProjects?.(root) ?? []).flatMap(({ folder, servers, off }) =>
      serversIn(servers, id).map((server) => ({
        ...(off.some((name) => name === server.name) ? withFields(server, { enabled: false }) : server),
        warnings: [`${label} uses this server only in ${folder}. Leave it out if it does not belong here.`],
      })),
    ),
  );
}

/** Text with no known top key: one entry, a list of entries, or names with their entries. */
function looseServers(document: unknown): FoundServer[] {
  if (looksLikeEntry(document)) return [unnamedServer(document, "unknown")];
  const list = Object.values(objectAt(document)).find((value) => Array.isArray(value) && value.some(looksLikeEntry));
  const servers = serversIn(list ?? document, "unknown").filter(({ raw }) => isJsonObject(raw));
  return servers.some(({ raw }) => looksLikeEntry(raw) || looksLikeEntry(objectAt(raw).transport)) ? servers : [];
}

function withFields(server: FoundServer, fields: JsonObject): FoundServer {
  return isJsonObject(server.raw) ? { ...server, raw: { ...server.raw, ...fields } } : server;
}

/** Adds what a file says about a server outside that server's entry. */
function withFileRules(server: FoundServer, root: JsonObject): FoundServer {
  const { format, raw } = server;
  const restrictions =
    format === "unknown" ? undefined : agentOf(format).config?.rulesIn?.({ path: "", document: root });
  // Zed's default for every server.
  const timeout = objectAt(raw).timeout ?? root.context_server_timeout;
  return { ...(timeout === undefined ? server : withFields(server, { timeout })), restrictions };
}

/** The servers of a parsed JSON or TOML file, or of a piece of one. */
export function findInDocument(document: unknown, from?: AgentId): Findings {
  const root = objectAt(document);
  const contained = [...containedServers(root), ...projectServers(root)];
  const found = contained.length > 0 ? contained : looseServers(document);
  refuseTooMany(found);
  const guess = guessFormat(root, found);
  const servers = found.map((server) => {
    const format = from ?? (server.format === "unknown" ? guess : server.format);
    return withFileRules({ ...server, format }, root);
  });
  const format = servers[0]?.format ?? "unknown";
  return { label: format === "unknown" ? "mcpServers JSON" : agentOf(format).label, servers };
}
