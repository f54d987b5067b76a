import type { ApprovalRule } from "../../domain/approvals.ts";
import { type ConfigFile, listAt, objectAt, valueAt } from "../kit/settings/config-file.ts";
import { inFolder, OFF, type Restriction, type Restrictions, rulesAfter } from "../kit/settings/restrictions.ts";

const ACTIONS = new Map<unknown, ApprovalRule["action"]>([
  ["allow", "allow"],
  ["deny", "deny"],
  ["confirm", "ask"],
]);

export function rulesInZedFile({ path: file, document }: ConfigFile, folder?: string): Restrictions {
  const permissions = objectAt(document, "agent", "tool_permissions");
  return (name) => {
    const tools = Object.entries(objectAt(permissions, "tools"));
    const named = (key: string, action?: ApprovalRule["action"]): ApprovalRule[] =>
      action ? rulesAfter(`mcp:${name}:`, key, action) : [];
    const isOff = valueAt(document, "context_servers", name, "enabled") === false;
    // `confirm` is the default, under which Zed goes on asking about each script.
    const rules = [
      ...tools.flatMap(([key, tool]) => named(key, ACTIONS.get(valueAt(tool, "default")))),
      ...(permissions.default === "deny" ? OFF : []),
    ];
    const byPattern = (["deny", "confirm"] as const).flatMap((verdict) =>
      tools.flatMap(([key, tool]) =>
        listAt(tool, `always_${verdict}`).length > 0 ? named(key, ACTIONS.get(verdict)) : [],
      ),
    );
    const byProfile = Object.values(objectAt(document, "agent", "profiles")).flatMap((profile): Restriction[] => {
      const choices = Object.entries(objectAt(profile, "context_servers", name, "tools"));
      const rules = choices.flatMap(([tool, isOn]) => rulesAfter("", tool, isOn ? "allow" : "deny"));
      return choices.length > 0 ? [{ file, rules, folder, only: "for one profile" }] : [];
    });
    return [
      ...(isOff || rules.length > 0 ? [{ file, rules: isOff ? OFF : rules, ...inFolder(folder) }] : []),
      ...(byPattern.length > 0 ? [{ file, rules: byPattern, folder, only: "for some arguments" }] : []),
      ...byProfile,
    ];
  };
}
