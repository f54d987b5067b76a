import { stripVTControlCharacters } from "node:util";
import { serverNameProblem } from "../../domain/entry-rules.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { isApiDocument } from "../../domain/rest-api.ts";
import { sameServerName, type ServerEntry } from "../../domain/server-entry.ts";
import { shorten } from "../../domain/text.ts";
import { commandOf, interpolatedValues, storedSecretOf } from "../../domain/values.ts";
import type { AgentId } from "../agents.ts";
import { deniesAll, tighten } from "../kit/settings/restrictions.ts";
import { isStdioCommand } from "../kit/program.ts";
import { type FoundServer, refuseTooMany, type Warn } from "./found-server.ts";
import { convertEntry } from "./import-entry.ts";
import { findServers } from "./pasted-text.ts";
import { deriveName, legalName } from "./server-names.ts";

/** Claude Code's home file also holds history, and grows to megabytes. */
export const IMPORT_MAX_CHARS = 4 * 1024 * 1024;
const MESSAGE_MAX_CHARS = 500;

export interface ImportedServer {
  name: string;
  /** As written in the text. Empty when the text gave none. */
  originalName: string;
  entry: ServerEntry;
  warnings: string[];
}

export interface ImportResult {
  /** For people, such as "VS Code". */
  format: string;
  servers: ImportedServer[];
  skipped: { name: string; reason: string }[];
  warnings: string[];
}

const SUSPECT_TEXT: [RegExp, string][] = [
  [
    /<[\w -]{2,60}>|\byour[-_ ][\w -]{0,40}(?:key|token|secret|here)|[/\\]path[/\\]to[/\\]/i,
    "seems to hold a placeholder. Put your own value in.",
  ],
  [/\$\$?\(\w/, "holds $(…), which is not run. Write the value in."],
  [/^[A-Za-z]:.{0,300}[\b\f\n\r\t]/, "seems to be a Windows path whose backslashes were not doubled. Check it."],
  [/\uFFFD/, "holds a character that could not be read. Save the file as UTF-8, and import it again."],
];

/** What a person should look at before saving, whichever format the entry came in. */
function cautionsFor(entry: ServerEntry): string[] {
  const values = interpolatedValues(entry);
  const plain = (["command", "args", "cwd", "url"] as const).flatMap((field) =>
    [entry[field] ?? []].flat().map((value) => ({ field, value })),
  );
  const commands = values.filter(({ value }) => commandOf(value) !== undefined && storedSecretOf(value) === undefined);
  const isBridged = entry.args?.some((arg) => /^mcp-remote(?:@|$)/.test(arg));
  return [
    ...commands.map(
      ({ field }) => `${field} starts with !, so it runs as a shell command whenever the server connects.`,
    ),
    ...[...plain, ...values].flatMap(({ field, value }) =>
      SUSPECT_TEXT.filter(([pattern]) => pattern.test(value)).map(([, caution]) => `${field} ${caution}`),
    ),
    ...(isBridged ? ["mcp-remote was kept. Toolyard can also connect to its URL directly."] : []),
    ...("disabled" in entry && entry.disabled
      ? ['Pi ignores "disabled", so this server is on. Turn it off here.']
      : []),
    ...(entry.command && /^cmd(?:\.exe)?$/i.test(entry.command) ? ["cmd was kept, and exists only on Windows."] : []),
  ];
}

/** An entry can say what is off or hidden. It cannot ask first, or hold only sometimes. */
function restricted(given: ServerEntry, { name = "", restrictions }: FoundServer, warn: Warn): ServerEntry {
  return (restrictions?.(name, given) ?? []).reduce((entry, { rules, only }) => {
    if (only) warn(`The file has tool choices that hold ${only}. They are not imported, so set the exposure here.`);
    if (only) return entry;
    if (deniesAll(rules)) return { ...entry, enabled: false };
    const { approvals, toolExposure } = tighten({ exposure: entry.exposure, toolExposure: entry.toolExposure }, rules);
    if (approvals) warn("The agent asks before some of its tools. Add that under Guardrails, or use toolyard connect.");
    return { ...entry, ...(toolExposure && { toolExposure }) };
  }, given);
}

function importServer(found: FoundServer): ImportedServer {
  if (found.problem !== undefined) throw new ToolyardError("invalid_input", found.problem);
  const warnings = new Set(found.warnings);
  const warn: Warn = (warning) => warnings.add(warning);
  const entry = restricted(convertEntry(found, warn), found, warn);
  if (isStdioCommand([entry.command ?? "", ...(entry.args ?? [])]))
    throw new ToolyardError("invalid_input", "It is Toolyard's own entry, so Toolyard would call itself.");
  for (const caution of cautionsFor(entry)) warnings.add(caution);
  const originalName = found.name ?? "";
  const name = serverNameProblem(originalName) ? legalName(originalName) || deriveName(entry) : originalName;
  if (originalName && name !== originalName) warnings.add(`Renamed to ${name}: ${serverNameProblem(originalName)}`);
  return { name, originalName, entry, warnings: [...warnings].map((warning) => shorten(warning, MESSAGE_MAX_CHARS)) };
}

/** A README shows the same server once for each client, so exact repeats go. Other clashes get a number. */
function withUniqueNames(servers: ImportedServer[]): ImportedServer[] {
  const distinct = new Map<string, ImportedServer>();
  for (const server of servers) {
    const identity = JSON.stringify([server.originalName, server.entry]);
    if (!distinct.has(identity)) distinct.set(identity, server);
  }
  const keyOf = (name: string): string => name.replaceAll("-", "_");
  const written = new Set(servers.map(({ name }) => keyOf(name)));
  const taken = new Set<string>();
  return [...distinct.values()].map((server) => {
    let { name } = server;
    const isFree = (): boolean =>
      !taken.has(keyOf(name)) && (sameServerName(name, server.name) || !written.has(keyOf(name)));
    for (let number = 2; !isFree(); number++) name = `${legalName(server.name)}-${number}`;
    taken.add(keyOf(name));
    if (name === server.name) return server;
    return {
      ...server,
      name,
      warnings: [...server.warnings, `Renamed to ${name}, because another server here is named ${server.name}.`],
    };
  });
}

function cleanText(text: string): string {
  if (text.length > IMPORT_MAX_CHARS) {
    throw new ToolyardError(
      "limit_exceeded",
      `The text is over ${IMPORT_MAX_CHARS / 1024 / 1024} MiB. Paste only the part with the servers.`,
    );
  }
  if (text.includes("\0")) {
    throw new ToolyardError(
      "invalid_input",
      "This is not UTF-8 text; it may be UTF-16. Save the file as UTF-8, or paste its text.",
    );
  }
  if (text.trim() === "") throw new ToolyardError("invalid_input", "There is nothing to import: the text is empty.");
  return stripVTControlCharacters(text)
    .replace(/^[\uFEFF\u200b]+/, "")
    .replace(/\r\n?/g, "\n");
}

/**
 * Converts any client's configuration, a piece of a README, `mcp add` commands, a URL or a command line to Pi's format.
 * Nothing is run or evaluated. `from` names the client whose file this is, where the text alone leaves that open.
 */
export function importConfig(text: string, { from }: { from?: AgentId } = {}): ImportResult {
  if (isApiDocument(text))
    throw new ToolyardError(
      "invalid_input",
      "This is an OpenAPI document. Add it with: toolyard mcp add NAME --openapi FILE",
    );
  const found = findServers(cleanText(text), from);
  refuseTooMany(found.servers);
  const servers: ImportedServer[] = [];
  const skipped: ImportResult["skipped"] = [];
  for (const [index, server] of found.servers.entries()) {
    try {
      servers.push(importServer(server));
    } catch (error) {
      if (!(error instanceof ToolyardError)) throw error;
      skipped.push({ name: server.name ?? `Server ${index + 1}`, reason: shorten(error.message, MESSAGE_MAX_CHARS) });
    }
  }
  if (servers.length > 0)
    return { format: found.label, servers: withUniqueNames(servers), skipped, warnings: found.warnings };
  const reasons = skipped.map(({ name, reason }) => `${name}: ${reason}`).join("\n");
  throw new ToolyardError(
    "invalid_input",
    reasons
      ? `No server could be imported.\n${shorten(reasons, 4 * MESSAGE_MAX_CHARS)}`
      : 'No MCP server was found. Give a client\'s JSON or TOML (look for "mcpServers"), an "mcp add" command, a URL or a command line.',
  );
}
