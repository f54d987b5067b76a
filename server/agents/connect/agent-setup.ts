import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { attempt, messageOf, ToolyardError } from "../../domain/errors.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import type { JsonObject } from "../../domain/tools.ts";
import type { Agent, AgentConfig } from "../kit/agent.ts";
import type { AgentId } from "../agents.ts";
import { looksLikeEntry } from "../formats/config-documents.ts";
import { convertEntry, limitsOfEntry } from "../formats/import-entry.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import type { Machine } from "../kit/machine.ts";
import { type ConfigFile, isFolder, objectAt, readConfigFile } from "../kit/settings/config-file.ts";
import { OFF, type Restriction, type Restrictions, rulesOfExposure } from "../kit/settings/restrictions.ts";
import type { KeyPath } from "../kit/settings/syntax.ts";

/** An entry as it stands in an agent's file. */
export interface Written {
  name: string;
  file: ConfigFile;
  path: KeyPath;
  raw: JsonObject;
}

export interface NativeServer extends Written {
  /** In Toolyard's format, if it has one. */
  entry?: ServerEntry;
  /** What would be lost or mean something else in Toolyard. */
  loss?: string;
}

/** What an agent's settings say at one moment. */
export interface AgentSetup {
  agent: Agent<AgentId>;
  config: AgentConfig & Required<Pick<AgentConfig, "containers">>;
  machine: Machine;
  /** Where Toolyard's entry is, or goes. */
  file: ConfigFile;
  /** The entry that has Toolyard's name. */
  ours?: Written;
  servers: NativeServer[];
  restrictionsOn: Restrictions;
}

export function isInstalled(agent: Agent, machine: Machine): boolean {
  return agent
    .files(machine)
    .some((path) => existsSync(path) || (dirname(path) !== machine.home && isFolder(dirname(path))));
}

function converted(written: Written, { id }: Agent<AgentId>, { ownFields = [] }: AgentConfig): NativeServer {
  const raw = Object.fromEntries(Object.entries(written.raw).filter(([field]) => !ownFields.includes(field)));
  const warnings: string[] = [];
  try {
    const entry = convertEntry({ raw, format: id }, (warning) => warnings.push(warning));
    return {
      ...written,
      entry,
      loss: warnings[0] && `Moving it would change how it works. Importing it gives this warning:  ${warnings[0]}`,
    };
  } catch (error) {
    if (!(error instanceof ToolyardError)) throw error;
    return { ...written, loss: `Toolyard cannot take it: ${messageOf(error)}` };
  }
}

function ownLimits({ file, raw }: Written, id: AgentId): Restriction {
  const limits = attempt(() => limitsOfEntry(raw, id));
  return { file: file.path, rules: limits?.enabled ? rulesOfExposure(limits) : OFF };
}

/** Reads settings files only, never the files or the keychain that hold an agent's tokens. */
export function readSetup(agent: Agent<AgentId>, machine: Machine, linkedFolders: string[]): AgentSetup {
  if (!agent.config) throw new ToolyardError("invalid_input", `${agent.label} needs no entry.`);
  const config: AgentSetup["config"] = { containers: [["mcpServers"]], ...agent.config };
  const paths = agent.files(machine);
  const existing = paths.filter((path) => existsSync(path));
  const file = readConfigFile(
    existing[0] ?? paths.find((path) => isFolder(dirname(path))) ?? (paths.at(config.mergesFiles ? 0 : -1) as string),
  );
  const files = [file, ...(config.mergesFiles ? existing.slice(1).map(readConfigFile) : [])];
  const written = files.flatMap((file) =>
    config.containers.flatMap((container) =>
      Object.entries(objectAt(file.document, ...container)).flatMap(([name, raw]): Written[] =>
        looksLikeEntry(raw) ? [{ name, file, path: [...container, name], raw }] : [],
      ),
    ),
  );
  const ours = written.findLast(({ name }) => name === ENTRY_NAME);
  const servers = written.filter(({ name }) => name !== ENTRY_NAME).map((server) => converted(server, agent, config));
  for (const server of servers)
    if (servers.some((other) => other !== server && other.name === server.name))
      server.loss = "It is defined twice. Remove one of the two.";
  const readers = [
    ...files.flatMap((file) => config.rulesIn?.(file) ?? []),
    ...(config.otherRules?.(machine, files, linkedFolders) ?? []),
  ];
  const restrictionsOn: Restrictions = (name, entry) => [
    ...written.filter((server) => server.name === name).map((server) => ownLimits(server, agent.id)),
    ...readers.flatMap((read) => read(name, entry)),
  ];
  return { agent, config, machine, file: ours?.file ?? file, ours, servers, restrictionsOn };
}
