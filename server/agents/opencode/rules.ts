import { join } from "node:path";
import { APPROVAL_ACTIONS, type ApprovalRule } from "../../domain/approvals.ts";
import { matchesGlob } from "../../domain/exposure.ts";
import { isJsonObject } from "../../domain/tools.ts";
import {
  type ConfigFile,
  frontMatterIn,
  isFolder,
  listAt,
  objectAt,
  readConfigFile,
  valueAt,
} from "../kit/settings/config-file.ts";
import {
  inFolder,
  modelSpelling,
  OFF,
  type Restriction,
  type Restrictions,
  rulesAfter,
} from "../kit/settings/restrictions.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import type { Machine } from "../kit/machine.ts";

const SYSTEM_FOLDERS: Record<string, string> = {
  darwin: "/Library/Application Support/opencode",
  win32: "C:\\ProgramData\\opencode",
};
const FOR_AGENT = "for one of its agents";

export const CONFIG_NAMES = ["opencode.json", "opencode.jsonc", "config.json"];

/** A glob over `<server>_<tool>`, and what it does. */
type Written = [glob: string, effect: unknown];

/** An MCP call has the resource `*`. */
const coversCall = (resource: unknown = "*"): boolean => matchesGlob(String(resource), "*");

/** The lists of OpenCode 1 and of OpenCode 2. In each the last rule that matches decides. */
function listsIn(settings: unknown): Written[][] {
  const permission = valueAt(settings, "permission") ?? {};
  const first = Object.entries(isJsonObject(permission) ? permission : { "*": permission }).flatMap(([glob, effects]) =>
    Object.entries(isJsonObject(effects) ? effects : { "*": effects }).flatMap(([resource, effect]): Written[] =>
      coversCall(resource) ? [[glob, effect]] : [],
    ),
  );
  const switches = Object.entries(objectAt(settings, "tools")).map(([glob, isOn]): Written => [
    glob,
    isOn ? "allow" : "deny",
  ]);
  const second = listAt(settings, "permissions").flatMap((rule): Written[] =>
    coversCall(valueAt(rule, "resource")) ? [[String(valueAt(rule, "action")), valueAt(rule, "effect")]] : [],
  );
  return [[...switches, ...first], second];
}

function restrictionsOf(file: string, lists: Written[][], server: string, where: Partial<Restriction>): Restriction[] {
  const prefixes = [`${modelSpelling(server)}_`, `mcp__${modelSpelling(server)}__`];
  return lists.flatMap((list) => {
    const rules = list.toReversed().flatMap(([written, effect]): ApprovalRule[] => {
      const action = APPROVAL_ACTIONS.find((known) => known === effect);
      // ? is one character. As a star it covers more, which only a restriction may.
      const glob = action === "allow" ? written : written.replaceAll("?", "*");
      // What also covers the script goes on holding in the agent.
      if (!action || (where.only && matchesGlob(glob, `${ENTRY_NAME}_codemode`))) return [];
      return prefixes
        .slice(0, glob.startsWith("mcp__") && action !== "allow" ? 2 : 1)
        .flatMap((prefix) => rulesAfter(prefix, glob, action));
    });
    return rules.length > 0 ? { file, rules, ...where } : [];
  });
}

export function rulesInOpenCodeFile({ path, document }: ConfigFile, folder?: string): Restrictions {
  const agents = ["agent", "agents", "mode"].flatMap((key) => Object.values(objectAt(document, key)));
  return (name) => {
    const entries = [objectAt(document, "mcp", name), objectAt(document, "mcp", "servers", name)];
    const isOff = entries.some(({ enabled, disabled }) => enabled === false || disabled === true);
    return [
      ...(isOff ? [{ file: path, rules: OFF, ...inFolder(folder) }] : []),
      // A project's entry is laid over the person's own, and may lean on it.
      ...(folder && entries.some((entry) => Object.keys(entry).length > 0)
        ? [{ file: path, rules: [], ...inFolder(folder) }]
        : []),
      ...restrictionsOf(path, listsIn(document), name, inFolder(folder)),
      ...restrictionsOf(path, agents.flatMap(listsIn), name, { folder, only: FOR_AGENT }),
    ];
  };
}

/** An agent's front matter is YAML. A tool that it names is taken as denied, unless the same line says otherwise. */
function agentFileRules(parent: string, folder?: string): Restrictions[] {
  return ["agent", "agents", "mode", "modes"]
    .flatMap((name) => frontMatterIn(join(parent, name)))
    .map(({ path, text }) => {
      const written = [...text.matchAll(/\baction:\s*["']?([\w*?-]+)|([\w*?-]+)["']?:[ \t]*["']?(\w*)/g)].map(
        ([, action, key = "", value = ""]): Written => [
          action ?? key,
          { allow: "allow", true: "allow", ask: "ask" }[value] ?? "deny",
        ],
      );
      return (name) => restrictionsOf(path, [written], name, { folder, only: FOR_AGENT });
    });
}

export function openCodeRules(machine: Machine, _own: ConfigFile[], linked: string[]): Restrictions[] {
  const rulesUnder = (parent: string, folder?: string): Restrictions[] =>
    isFolder(parent)
      ? CONFIG_NAMES.slice(0, 2).map((name) => rulesInOpenCodeFile(readConfigFile(join(parent, name)), folder))
      : [];
  const further = new Set([machine.inHome(".opencode"), machine.under("OPENCODE_CONFIG_DIR", ".opencode")]);
  return [
    ...[SYSTEM_FOLDERS[machine.platform] ?? "/etc/opencode", ...further].flatMap((parent) => rulesUnder(parent)),
    ...[machine.inConfig("opencode"), ...further].flatMap((parent) => agentFileRules(parent)),
    ...linked.flatMap((folder) => [
      ...rulesUnder(folder, folder),
      ...rulesUnder(join(folder, ".opencode"), folder),
      ...agentFileRules(join(folder, ".opencode"), folder),
    ]),
  ];
}
