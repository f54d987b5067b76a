import { join } from "node:path";
import type { ApprovalRule } from "../../domain/approvals.ts";
import {
  type ConfigFile,
  filesIn,
  isFolder,
  objectAt,
  readConfigFile,
  textsAt,
  valueAt,
} from "../kit/settings/config-file.ts";
import { hookRules } from "../kit/settings/hook-rules.ts";
import { inFolder, OFF, type Restriction, type Restrictions } from "../kit/settings/restrictions.ts";
import type { Machine } from "../kit/machine.ts";

/** `auto` is the default, under which Codex goes on asking about each script. A mode that is not known asks. */
function approvalOf(tools: string, mode: unknown = "auto"): ApprovalRule[] {
  if (mode === "auto" || mode === "approve") return [{ tools, action: "allow" }];
  if (mode !== "writes") return [{ tools, action: "ask" }];
  return [{ tools, when: "writing", action: "ask" }];
}

function entryRules(entry: unknown): ApprovalRule[][] {
  const named = (field: string, action: ApprovalRule["action"]): ApprovalRule[] =>
    textsAt(entry, field).flatMap((tools) => (tools.includes("*") ? [] : { tools, action }));
  const modes = Object.entries(objectAt(entry, "tools")).flatMap(([tool, settings]) => {
    const mode = valueAt(settings, "approval_mode");
    return mode === undefined || mode === "auto" ? [] : approvalOf(tool, mode);
  });
  return [
    valueAt(entry, "enabled") === false ? OFF : named("disabled_tools", "deny"),
    valueAt(entry, "enabled_tools") === undefined ? [] : [...named("enabled_tools", "allow"), ...OFF],
    [...modes, ...approvalOf("*", valueAt(entry, "default_tools_approval_mode"))],
  ];
}

export function rulesInCodexFile({ path, document }: ConfigFile, where?: Partial<Restriction>): Restrictions {
  return (name) => {
    const entry = valueAt(document, "mcp_servers", name);
    return entry === undefined ? [] : entryRules(entry).map((rules) => ({ file: path, rules, ...where }));
  };
}

/** These files are laid over the person's own, and may change a server without saying how to start it. */
export function codexRules(machine: Machine, own: ConfigFile[], linked: string[]): Restrictions[] {
  const home = machine.under("CODEX_HOME", ".codex");
  const folders = new Set([...own.flatMap(({ document }) => Object.keys(objectAt(document, "projects"))), ...linked]);
  const hooksIn = (parent: string, folder?: string): Restrictions[] =>
    ["hooks.json", "config.toml"].map((name) => hookRules(readConfigFile(join(parent, name)), "__", folder));
  return [
    ...hooksIn(home),
    ...[...folders]
      .filter((folder) => join(folder, ".codex") !== home && isFolder(join(folder, ".codex")))
      .flatMap((folder) => [
        rulesInCodexFile(readConfigFile(join(folder, ".codex/config.toml")), inFolder(folder)),
        ...hooksIn(join(folder, ".codex"), folder),
      ]),
    ...[...filesIn(home, ".config.toml"), ...filesIn(join(home, "agents"), ".toml")].map((path) =>
      rulesInCodexFile(readConfigFile(path), { only: "for one profile or subagent" }),
    ),
  ];
}
