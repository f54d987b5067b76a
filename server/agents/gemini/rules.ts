import { join } from "node:path";
import type { ApprovalRule } from "../../domain/approvals.ts";
import { matchesGlob } from "../../domain/exposure.ts";
import {
  type ConfigFile,
  filesIn,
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
  OFF,
  type Restriction,
  type Restrictions,
  rulesAfter,
  shadowing,
} from "../kit/settings/restrictions.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import type { Machine } from "../kit/machine.ts";

const SYSTEM_FOLDERS: Record<string, string> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};
/** The names that people exclude most, and that would otherwise become a rule of every server. */
const ONLY_BUILT_IN = /^(?:run_shell_command|google_web_search|save_memory|write_todos|[A-Z]\w*Tool)$/;
const ACTIONS = new Map<unknown, ApprovalRule["action"]>([
  ["allow", "allow"],
  ["deny", "deny"],
  ["ask_user", "ask"],
]);

export const geminiFolder = (machine: Machine): string => machine.under("GEMINI_CLI_HOME", "", ".gemini");

const idOf = (server: string): string => server.trim().toLowerCase();

/** A whole name is `mcp_server_tool`, and was once `server__tool`. */
function rulesOfName(written: string, server: string, action: ApprovalRule["action"]): ApprovalRule[] {
  return [`mcp_${server.replace(/[^\w.:-]/g, "_")}_`, `${server}__`].flatMap((prefix) =>
    rulesAfter(prefix, written, action),
  );
}

export function rulesInGeminiFile({ path, document }: ConfigFile, folder?: string): Restrictions {
  const [allowed = [], excluded = []] = ["allowed", "excluded"].map((list) => textsAt(document, "mcp", list).map(idOf));
  return (name) => {
    const isOff =
      excluded.includes(idOf(name)) ||
      (Array.isArray(valueAt(document, "mcp", "allowed")) && !allowed.includes(idOf(name)));
    const named = (patterns: string[], action: "deny" | "ask"): ApprovalRule[] =>
      patterns.flatMap((pattern) => {
        const [tools = ""] = pattern.split("(", 1);
        const whole = rulesOfName(tools, name, action);
        // A bare name means that tool of any server.
        return whole.length > 0 || /^mcp_|__|\*/.test(tools) || ONLY_BUILT_IN.test(tools)
          ? whole
          : rulesAfter("", tools, action);
      });
    const rules = [
      ...named([...textsAt(document, "tools", "exclude"), ...textsAt(document, "excludeTools")], "deny"),
      ...named(textsAt(document, "tools", "confirmationRequired"), "ask"),
    ];
    return isOff || rules.length > 0 ? [{ file: path, rules: isOff ? OFF : rules, ...inFolder(folder) }] : [];
  };
}

function rulesOfPolicy(policy: unknown, server: string): ApprovalRule[] {
  const action = ACTIONS.get(valueAt(policy, "decision"));
  const [mcpName] = textsAt(policy, "mcpName");
  const names = textsAt(policy, "toolName");
  if (!action) return [];
  if (mcpName === undefined) {
    const isForShell = ["commandPrefix", "commandRegex"].some((field) => valueAt(policy, field) !== undefined);
    return (names.length > 0 || isForShell ? names : ["*"]).flatMap((name) => rulesOfName(name, server, action));
  }
  if (!matchesGlob(mcpName, server)) return [];
  return (names.length > 0 ? names : ["*"]).flatMap((name) => {
    const whole = name.startsWith("mcp_") ? rulesOfName(name, server, action) : [];
    return whole.length > 0 ? whole : rulesAfter("", name, action);
  });
}

/** The policies of one tier. The highest priority decides, and among equals the strictest is taken. */
function policyRules(paths: string[]): Restrictions {
  const rank = (policy: unknown): number =>
    Number(valueAt(policy, "priority") ?? 0) + ({ deny: 0.2, ask_user: 0.1 }[String(valueAt(policy, "decision"))] ?? 0);
  const policies = paths
    .flatMap((path) => (isFolder(path) ? filesIn(path, ".toml") : path))
    .flatMap((file) => listAt(readConfigFile(file).document, "rule").map((policy) => ({ file, policy })))
    .sort((a, b) => rank(b.policy) - rank(a.policy));
  return (name) => {
    const always: Restriction = { file: "", rules: [] };
    const sometimes: Restriction[] = [];
    for (const { file, policy } of policies) {
      const has = (...fields: string[]): boolean => fields.some((field) => listAt(policy, field).length > 0);
      const rules = rulesOfPolicy(policy, name);
      const restricts = rules.some(({ action }) => action !== "allow");
      const coversScripts = rulesOfPolicy(policy, ENTRY_NAME).some(({ tools }) => tools === "*");
      if (has("argsPattern", "toolAnnotations")) {
        if (restricts) sometimes.push({ file, rules, only: "for some arguments or annotations" });
      } else if (has("modes", "subagent", "interactive")) {
        if (restricts && !coversScripts) sometimes.push({ file, rules, only: "in some modes or for one subagent" });
      } else {
        always.rules.push(...rules);
        if (restricts) always.file ||= file;
      }
    }
    return [always, ...sometimes];
  };
}

export function geminiRules(machine: Machine, own: ConfigFile[], linked: string[]): Restrictions[] {
  const home = geminiFolder(machine);
  const system = SYSTEM_FOLDERS[machine.platform] ?? "/etc/gemini-cli";
  const inHome = (name: string): ConfigFile => readConfigFile(join(home, name));
  const switches = inHome("mcp-server-enablement.json");
  const systemSettings = ["system-defaults.json", "settings.json"].map((name) => readConfigFile(join(system, name)));
  const further = (setting: string): string[] =>
    [...own, ...systemSettings]
      .flatMap(({ document }) => textsAt(document, setting))
      .map((path) => path.replace(/^~(?=\/)/, () => machine.home));
  const known = [
    inHome("trustedFolders.json").document,
    objectAt(inHome("projects.json").document, "projects"),
  ].flatMap(Object.keys);
  return [
    (name) =>
      valueAt(switches.document, idOf(name), "enabled") === false ? [{ file: switches.path, rules: OFF }] : [],
    ...systemSettings.map((file) => rulesInGeminiFile(file)),
    ...[...own, ...systemSettings].map((file) => hookRules(file, "_")),
    policyRules([join(home, "policies"), ...further("policyPaths")]),
    policyRules([join(system, "policies"), ...further("adminPolicyPaths")]),
    ...[...new Set([...known, ...linked])]
      .filter((folder) => join(folder, ".gemini") !== home && isFolder(join(folder, ".gemini")))
      .flatMap((folder): Restrictions[] => {
        const file = readConfigFile(join(folder, ".gemini/settings.json"));
        const entryIn = (it: ConfigFile | undefined, name: string): unknown =>
          valueAt(it?.document, "mcpServers", name);
        return [
          rulesInGeminiFile(file, folder),
          hookRules(file, "_", folder),
          (name) => shadowing(file.path, entryIn(file, name), entryIn(own[0], name), folder),
        ];
      }),
  ];
}
