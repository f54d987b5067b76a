import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ApprovalRule } from "../../domain/approvals.ts";
import { attempt } from "../../domain/errors.ts";
import { matchesGlob } from "../../domain/exposure.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import type { AgentConfig } from "../kit/agent.ts";
import {
  type ConfigFile,
  filesIn,
  frontMatterIn,
  isFolder,
  listAt,
  objectAt,
  readConfigFile,
  textsAt,
  valueAt,
} from "../kit/settings/config-file.ts";
import { hookRules } from "../kit/settings/hook-rules.ts";
import {
  inFolder,
  modelSpelling,
  OFF,
  type Restriction,
  type Restrictions,
  rulesAfter,
  shadowing,
} from "../kit/settings/restrictions.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import type { Machine } from "../kit/machine.ts";

const MANAGED_FOLDERS: Record<string, string> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};
const SCRIPT_TOOL = `mcp__${ENTRY_NAME}__codemode`;

export const prefixOf = (server: string): string => `mcp__${modelSpelling(server)}__`;

export const settingsFile = (machine: Machine): string =>
  machine.under("CLAUDE_CONFIG_DIR", ".claude", "settings.json");

function rulesOf(
  patterns: string[],
  server: string,
  action: ApprovalRule["action"],
  skipsWide: boolean,
): ApprovalRule[] {
  const prefix = prefixOf(server);
  return patterns.flatMap((pattern) => {
    const [written = ""] = pattern.trim().split("(", 1);
    const glob = `${written}__` === prefix ? `${written}__*` : written;
    // What also covers the script goes on holding in the agent.
    return skipsWide && matchesGlob(glob, SCRIPT_TOOL) ? [] : rulesAfter(prefix, glob, action);
  });
}

function isListed(list: unknown[], name: string, { command, args = [], url }: ServerEntry): boolean {
  return list.some(
    (item) =>
      valueAt(item, "serverName") === name ||
      JSON.stringify(valueAt(item, "serverCommand")) === JSON.stringify([command, ...args]) ||
      (url !== undefined && textsAt(item, "serverUrl").some((glob) => matchesGlob(glob, url))),
  );
}

/** The `permissions` of a settings file, which other agents have adopted. */
export function permissionsIn({ path, document }: ConfigFile, server: string, folder?: string): Restriction[] {
  const rules = (["deny", "ask"] as const).flatMap((action) =>
    rulesOf(textsAt(document, "permissions", action), server, action, folder !== undefined),
  );
  return rules.length > 0 ? [{ file: path, rules, ...inFolder(folder) }] : [];
}

function settingsRules(path: string, folder?: string): Restrictions {
  const file = readConfigFile(path);
  const hooks = hookRules(file, "__", folder);
  const { allowedMcpServers: allowed, deniedMcpServers: denied } = file.document;
  return (name, entry) => {
    const isOff = isListed(listAt(denied), name, entry) || (Array.isArray(allowed) && !isListed(allowed, name, entry));
    return [
      ...permissionsIn(file, name, folder),
      ...(isOff ? [{ file: path, rules: OFF, ...inFolder(folder) }] : []),
      ...hooks(name, entry),
    ];
  };
}

function subagentRules(agents: string, folder?: string): Restrictions[] {
  return frontMatterIn(agents).map(({ path, text }) => (name) => {
    const field = (key: string): string => new RegExp(`^${key}:([^]*?)(?=^\\w|$(?![^]))`, "m").exec(text)?.[1] ?? "";
    const isNamed = field("mcpServers")
      .split(/[\s,"'[\]]+/)
      .includes(name);
    if (!isNamed && !text.includes(`mcp__${modelSpelling(name)}`)) return [];
    const denied = field("disallowedTools").match(/mcp__[\w*-]+/g) ?? [];
    return [{ file: path, rules: rulesOf(denied, name, "deny", true), folder, only: "for one subagent" }];
  });
}

export function claudeRules(machine: Machine, own: ConfigFile[], linked: string[]): Restrictions[] {
  const managed = MANAGED_FOLDERS[machine.platform] ?? "/etc/claude-code";
  const exclusive = join(managed, "managed-mcp.json");
  const everywhere = [
    settingsFile(machine),
    join(managed, "managed-settings.json"),
    ...filesIn(join(managed, "managed-settings.d"), ".json"),
  ];
  const projects = own.flatMap(({ path, document }) => serversOfProjects(document).map((it) => ({ path, ...it })));
  const known = [...new Set([...projects.map(({ folder }) => folder), ...linked])].filter(isFolder);
  const folders = known.filter((folder) => isFolder(join(folder, ".claude")));
  const shared = known.flatMap((folder) => {
    const path = join(folder, ".mcp.json");
    // Claude Code starts nothing from a broken file either.
    return { path, folder, servers: attempt(() => readConfigFile(path).document.mcpServers) };
  });
  return [
    () => (existsSync(exclusive) ? [{ file: exclusive, rules: OFF }] : []),
    (name) =>
      projects.flatMap(({ path, folder, off }) =>
        off.includes(name) ? { file: path, rules: OFF, ...inFolder(folder) } : [],
      ),
    (name) =>
      [...projects, ...shared].flatMap(({ path, folder, servers }) =>
        shadowing(path, valueAt(servers, name), valueAt(own[0]?.document, "mcpServers", name), folder),
      ),
    ...everywhere.map((path) => settingsRules(path)),
    ...subagentRules(machine.under("CLAUDE_CONFIG_DIR", ".claude", "agents")),
    ...folders.flatMap((folder) => [
      ...["settings.json", "settings.local.json"]
        .map((file) => join(folder, ".claude", file))
        .filter((path) => !everywhere.includes(path))
        .map((path) => settingsRules(path, folder)),
      ...subagentRules(join(folder, ".claude/agents"), folder),
    ]),
  ];
}

/** `claude mcp add` puts a server there unless it is given `--scope user`. */
export const serversOfProjects: NonNullable<AgentConfig["serversOfProjects"]> = (document) =>
  Object.entries(objectAt(document, "projects")).map(([folder, project]) => ({
    folder,
    off: textsAt(project, "disabledMcpServers"),
    servers: valueAt(project, "mcpServers"),
  }));
