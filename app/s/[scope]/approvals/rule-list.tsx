import { type ReactNode, useState } from "react";
import { type ApprovalRule, DEFAULT_WAIT_SECONDS, firstMatch } from "../../../../server/domain/approvals.ts";
import { plural } from "../../../../server/domain/text.ts";
import type { ToolDefinition } from "../../../../server/domain/tools.ts";
import { Badge } from "../../../components/badge.tsx";
import { Button } from "../../../components/button.tsx";
import { RulesDialog, type SaveRules, waitLabel } from "./rules-dialog.tsx";

const TONES = { allow: "success", ask: "warning", deny: "danger" } as const;

interface RuleListProps {
  title: string;
  rules: readonly ApprovalRule[];
  /** With these, each rule says how many tools it decides. */
  tools?: readonly ToolDefinition[];
  /** Absent for someone who may only look. */
  save?: SaveRules;
}

/** One party's approval rules, in the order in which they are tried. */
export function RuleList({ title, rules, tools, save }: RuleListProps): ReactNode {
  const [isEditing, setEditing] = useState(false);
  const decided = tools?.length ? Map.groupBy(tools, (tool) => firstMatch(rules, tool)) : undefined;
  return (
    <div className="card padded stack tight" role="group" aria-label={title}>
      <div className="row">
        <h3 className="grow">{title}</h3>
        {save && (
          <Button small onClick={() => setEditing(true)}>
            {rules.length > 0 ? "Edit rules" : "Add rules"}
          </Button>
        )}
      </div>
      {rules.map((rule, index) => {
        const { action, when, panelOnly, waitSeconds = DEFAULT_WAIT_SECONDS } = rule;
        const count = decided?.get(rule)?.length;
        const asking = action === "ask" && `waits ${waitLabel(waitSeconds)}${panelOnly ? ", in the panel only" : ""}`;
        return (
          <div key={index} className="row">
            <Badge tone={TONES[action]}>{action}</Badge>
            <code className="prose">{rule.tools}</code>
            <span className="grow muted">{[when && `if ${when}`, asking].filter(Boolean).join(" · ")}</span>
            {count ? (
              <span className="muted">{plural(count, "tool")}</span>
            ) : (
              decided && <Badge tone="warning">Applies to no tool</Badge>
            )}
          </div>
        );
      })}
      <p className="hint">
        {rules.length > 0
          ? "The first rule that matches decides. Any other call is allowed."
          : "There are no rules in this list."}
      </p>
      {isEditing && save && <RulesDialog {...{ title, rules, save }} onClose={() => setEditing(false)} />}
    </div>
  );
}
