import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ApprovalRule } from "../../domain/approvals.ts";
import { matchesGlob } from "../../domain/exposure.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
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
} from "../connect/config-file.ts";
import {
  inFolder,
  modelSpelling,
  OFF,
  type Restriction,
  type Restrictions,
  rulesAfter,
} from "../connect/restrictions.ts";
import { ENTRY_NAME } from "../formats/snippets.ts";
import type { Machine } from "../machine.ts";

const MANAGED_FOLDERS: Record<string, string> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};
const SCRIPT_TOOL = `mcp__${ENTRY_NAME}__codemode`;
const REGEX_PART = /(?:\([^)]*\)|\[[^\]]*\]|\\\w|\.)[*+?]?/g;

const prefixOf = (server: string): string => `mcp__${modelSpelling(server)}__`;

export const settingsFile = (machine: Machine): string =>
  machine.under("CLAUDE_CONFIG_DIR", ".claude", "settings.json");

function rulesOf(
  patterns: string[],
  server: string,
  action: ApprovalRule["action"],
  skipsWide: boolean,
): ApprovalRule[] {
  return patterns.flatMap((pattern) => {
    const [written = ""] = pattern.trim().split("(", 1);
    const glob = `${written}__` === prefixOf(server) ? `${written}__*` : written;
    // What also covers the script goes on holding in the agent.
    return skipsWide && matchesGlob(glob, SCRIPT_TOOL) ? [] : rulesAfter(prefixOf(server), glob, action);
  });
}

/** A hook that names no tool, or matches the script's too, still runs for each script. */
function hasOwnHook({ document }: ConfigFile, server: string): boolean {
  return ["PreToolUse", "PermissionRequest"]
    .flatMap((event) => listAt(document, "hooks", event))
    .some((hook) => {
      const [matcher = ""] = textsAt(hook, "matcher");
      try {
        if (new RegExp(matcher).test(SCRIPT_TOOL)) return false;
      } catch {
        return false;
      }
      // In (Edit|Write) the group is the whole name, and no part of one.
      const globs = (/mcp|__/.test(matcher) ? matcher : matcher.replace(/[()]/g, ""))
        .replace(REGEX_PART, "*")
        .replace(/[$^]/g, "")
        .split(/[|,]/);
      return globs.some(
        (glob) => /mcp|__|^\*/.test(glob) && rulesAfter(prefixOf(server), `${glob.trim()}*`, "deny").length > 0,
      );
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
  const { allowedMcpServers: allowed, deniedMcpServers: denied } = file.document;
  return (name, entry) => {
    const isOff = isListed(listAt(denied), name, entry) || (Array.isArray(allowed) && !isListed(allowed, name, entry));
    return [
      ...permissionsIn(file, name, folder),
      ...(isOff ? [{ file: path, rules: OFF, ...inFolder(folder) }] : []),
      ...(hasOwnHook(file, name) ? [{ file: path, rules: OFF, folder, only: "through a hook" }] : []),
    ];
  };
}

function subagentRules(agents: string, folder?: string): Restrictions[] {
  return frontMatterIn(agents).map(({ path, text }) => (name) => {
    if (!text.includes(`mcp__${modelSpelling(name)}`)) return [];
    const denied = /^disallowedTools:([^]*?)(?=^\w|$(?![^]))/m.exec(text)?.[1]?.match(/mcp__[\w*-]+/g) ?? [];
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
  const projects = own.flatMap(({ path, document }) =>
    Object.entries(objectAt(document, "projects")).map(([folder, project]) => ({
      path,
      folder,
      off: textsAt(project, "disabledMcpServers"),
    })),
  );
  const folders = [...new Set([...projects.map(({ folder }) => folder), ...linked])].filter((folder) =>
    isFolder(join(folder, ".claude")),
  );
  return [
    () => (existsSync(exclusive) ? [{ file: exclusive, rules: OFF }] : []),
    (name) =>
      projects.flatMap(({ path, folder, off }) =>
        off.includes(name) ? { file: path, rules: OFF, ...inFolder(folder) } : [],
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
