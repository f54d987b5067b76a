import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { invalidFields, messageOf, ToolyardError } from "../domain/errors.ts";
import type { Caller } from "../domain/people.ts";
import type { Scope } from "../domain/scope.ts";
import { maskEntry } from "../domain/secrets.ts";
import { sameServerName, type ServerConfig } from "../domain/server-entry.ts";
import type { Settings } from "../domain/settings.ts";
import type { TeamParts } from "../team/assemble-team.ts";
import type { ServerEdit } from "../team/scopes/identity.ts";
import type { Acceptance, ServerEditor } from "../team/scopes/server-editor.ts";
import { droppedSettings, replacing } from "../team/scopes/server-merges.ts";
import { assertMaySave } from "../team/scopes/server-rules.ts";
import type { Agent } from "./kit/agent.ts";
import { AGENT_IDS, type AgentId, AGENTS } from "./agents.ts";
import { importConfig, type ImportedServer, type ImportResult } from "./formats/import-config.ts";
import { Machine } from "./kit/machine.ts";

interface ImportParts extends TeamParts<"scopes" | "settings" | "addresses"> {
  editor: ServerEditor;
}

/** Pasted text, or a client's own file on the host. */
export const importSource = z.object({
  text: z.string().optional(),
  /** One of the files that `otherClientsFiles` lists. */
  file: z.string().optional(),
  from: z.enum(AGENT_IDS).optional(),
});
type Source = z.infer<typeof importSource>;

export interface ImportPreview extends Omit<ImportResult, "servers"> {
  servers: (ImportedServer & { exists: boolean; refusal?: string })[];
  formats: { id: AgentId; label: string }[];
}

export interface ImportOutcome extends Omit<ImportResult, "servers"> {
  added: string[];
  remarks: string[];
  /** Each server has its own line of history, so only a single one can be undone at once. */
  changeId?: number;
}

export function otherClientsFiles(settings: Settings): { path: string; label: string }[] {
  return foundFiles(settings).flatMap(({ agent, path }) => (agent.id === "pi" ? [] : [{ path, label: agent.label }]));
}

export async function previewImport(parts: ImportParts, caller: Caller, source: Source): Promise<ImportPreview> {
  const { servers, ...rest } = await read(parts, caller, source);
  const known = parts.scopes.require(caller.scopeId).servers;
  return {
    ...rest,
    servers: servers.map(({ name, entry, ...server }) => ({
      ...server,
      name,
      // Pasted text is the caller's own, and a mask could hide part of a command from them.
      entry: source.file === undefined ? entry : maskEntry(entry),
      exists: known.some((other) => sameServerName(other.name, name)),
      refusal: refusal(parts, caller, name, { entry, options: {} }),
    })),
    formats: AGENTS.map(({ id, label }) => ({ id, label })),
  };
}

/** A server that cannot be added does not lose the rest. */
export async function importServers(
  parts: ImportParts,
  caller: Caller,
  {
    servers: chosen,
    replace,
    accepted,
    ...source
  }: Source & Acceptance & { servers?: { name: string; as?: string }[]; replace: boolean },
): Promise<ImportOutcome> {
  const { format, servers, skipped, warnings } = await read(parts, caller, source);
  const unknown = chosen?.find(({ name }) => !servers.some((server) => server.name === name));
  if (unknown) throw invalidFields({ servers: `The text holds no server called "${unknown.name}".` });
  const edits = new Map<string, ServerEdit>();
  const losses: string[] = [];
  const plan = (current: Scope): typeof edits => {
    for (const server of servers) {
      const choice = chosen?.find(({ name }) => name === server.name);
      if (chosen && !choice) continue;
      const name = choice?.as ?? server.name;
      const existing = current.servers.find((known) => known.name === name);
      const { keptRules = [], ...config } = existing
        ? replacing(existing, server.entry)
        : { entry: server.entry, options: {}, isAdded: true };
      const kept = keptRules.map((key) => `It differs from the server in ${key}, where the server's was kept.`);
      const isTaken = (existing && !replace) || edits.keys().some((other) => sameServerName(other, name));
      const reason = isTaken ? "A server of that name exists, and was kept." : refusal(parts, caller, name, config);
      if (reason) skipped.push({ name, reason });
      else edits.set(name, config);
      const dropped = existing && !reason ? droppedSettings(existing.entry, config.entry) : [];
      if (dropped.length > 0) losses.push(`Replacing "${name}" dropped ${dropped.join(", ")}.`);
      if (!reason) warnings.push(...[...server.warnings, ...kept].map((warning) => `${name}: ${warning}`));
    }
    return edits;
  };
  const { remarks, changeId } = await parts.editor.apply(caller, caller.scopeId, plan, { accepted });
  return {
    ...{ format, skipped, warnings },
    added: [...edits.keys()],
    remarks: [...remarks, ...losses],
    changeId: edits.size === 1 ? changeId : undefined,
  };
}

function foundFiles({ environment }: Settings): { agent: Agent<AgentId>; path: string }[] {
  const machine = new Machine(environment);
  return AGENTS.flatMap((agent) =>
    [...agent.files(machine), ...(agent.otherFiles?.(machine) ?? [])]
      .filter(existsSync)
      .map((path) => ({ agent, path })),
  );
}

async function read(
  { settings }: ImportParts,
  { person, key }: Caller,
  { text, file, from }: Source,
): Promise<ImportResult> {
  if (file === undefined) return importConfig(text ?? "", { from });
  const found = person.role === "owner" && !key ? foundFiles(settings).find(({ path }) => path === file) : undefined;
  if (!found)
    throw new ToolyardError("forbidden", "Only the owner can import from the host, and only a client's own file.");
  return importConfig(await readFile(found.path, "utf8"), { from: found.agent.id });
}

function refusal(
  { scopes, addresses }: ImportParts,
  caller: Caller,
  name: string,
  after: ServerConfig,
): string | undefined {
  const scope = scopes.require(caller.scopeId);
  const before = scope.servers.find((server) => server.name === name);
  try {
    assertMaySave(caller.person, scope, { name, after, before }, (url) => addresses.isOwnGateway(url));
  } catch (error) {
    return messageOf(error);
  }
}
