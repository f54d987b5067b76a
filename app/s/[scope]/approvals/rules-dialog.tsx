import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { TOOL_TRAITS } from "../../../../server/domain/annotations.ts";
import { type ApprovalRule, DEFAULT_WAIT_SECONDS, WAIT_MAX_SECONDS } from "../../../../server/domain/approvals.ts";
import { sameValue } from "../../../../server/domain/merge.ts";
import { plural } from "../../../../server/domain/text.ts";
import { useAction } from "../../../client/use-api.ts";
import { Button, IconButton } from "../../../components/button.tsx";
import { Dialog } from "../../../components/dialog.tsx";
import { Select, Switch, TextField } from "../../../components/field.tsx";
import { Form } from "../../../components/form.tsx";
import { toast } from "../../../components/toast.tsx";
import "./approvals.css";
import type { JsonResponse } from "../../../../server/domain/api-answer.ts";

export type SaveRules = (rules: ApprovalRule[]) => Promise<JsonResponse>;

const NEW_RULE: ApprovalRule = { tools: "*", when: "writing", action: "ask" };
const WAITS_SECONDS = [60, DEFAULT_WAIT_SECONDS, 900, WAIT_MAX_SECONDS];
const TRAITS = [{ value: "" as const, label: "any tool" }, ...TOOL_TRAITS];
const ACTIONS = [
  { value: "ask", label: "Ask" },
  { value: "deny", label: "Deny" },
  { value: "allow", label: "Allow" },
] as const;

export function waitLabel(seconds: number): string {
  return seconds % 60 === 0 ? plural(seconds / 60, "minute") : plural(seconds, "second");
}

const keyed = (rule: ApprovalRule): { key: number; rule: ApprovalRule } => ({ key: Math.random(), rule });

export function RulesDialog(props: {
  title: string;
  rules: readonly ApprovalRule[];
  save: SaveRules;
  onClose(): void;
}): ReactNode {
  const { title, rules, onClose } = props;
  const [first] = useState(rules.length > 0 ? rules : [NEW_RULE]);
  const [rows, setRows] = useState(() => first.map(keyed));
  const edited = rows.map(({ rule }) => rule);
  // The request is the one of the moment of opening, so that someone else's later edit is merged.
  const [request] = useState(() => props.save);
  const save = useAction(() => request(edited), {
    inline: true,
    onDone: () => (onClose(), toast("Approval rules saved.")),
  });
  const problemAt = (index: number): string | undefined =>
    Object.entries(save.fields).find(([field]) => field.endsWith(`.${index}.tools`))?.[1];
  return (
    <Dialog title={title} kind="wide" onClose={onClose}>
      <Form onSubmit={save.run} isDirty={!sameValue(edited, first)} error={save.error}>
        <p className="hint">
          The first rule that matches decides. * stands for any characters. A tool whose server does not say what it
          does counts as writing, destructive and open-world.
        </p>
        {rows.map((row, index) => {
          const move = (to: number): void => setRows(rows.toSpliced(index, 1).toSpliced(Math.max(to, 0), 0, row));
          const name = `rule ${index + 1}`;
          return (
            <div key={row.key} className="card padded stack tight" role="group" aria-label={`Rule ${index + 1}`}>
              <div className="row">
                <h3 className="grow">Rule {index + 1}</h3>
                <IconButton
                  icon={ArrowUp}
                  label={`Move ${name} up`}
                  aria-disabled={index === 0}
                  onClick={() => move(index - 1)}
                />
                <IconButton
                  icon={ArrowDown}
                  label={`Move ${name} down`}
                  aria-disabled={row === rows.at(-1)}
                  onClick={() => move(index + 1)}
                />
                <IconButton icon={X} label={`Remove ${name}`} onClick={() => setRows(rows.toSpliced(index, 1))} />
              </div>
              <RuleFields
                rule={row.rule}
                problem={problemAt(index)}
                onChange={(rule) => setRows(rows.with(index, { ...row, rule }))}
              />
            </div>
          );
        })}
        <div className="row">
          <Button icon={Plus} onClick={() => setRows([...rows, keyed({ tools: "", action: "ask" })])}>
            Add rule
          </Button>
          <span className="grow" />
          <Button type="submit" variant="primary" pending={save.pending}>
            Save rules
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

function RuleFields({
  rule,
  problem,
  onChange,
}: {
  rule: ApprovalRule;
  problem?: string;
  onChange(rule: ApprovalRule): void;
}): ReactNode {
  const { tools, when, action, panelOnly = false, waitSeconds = DEFAULT_WAIT_SECONDS } = rule;
  const waits = [...new Set([...WAITS_SECONDS, waitSeconds])].map((seconds) => ({
    value: String(seconds),
    label: waitLabel(seconds),
  }));
  return (
    <>
      <div className="approval-rule-fields">
        <TextField
          label="Tools"
          mono
          placeholder="delete_*"
          value={tools}
          error={problem}
          onChange={(glob) => onChange({ ...rule, tools: glob })}
        />
        <Select
          label="Only if"
          options={TRAITS}
          value={when ?? ""}
          onChange={(trait) => onChange({ ...rule, when: trait || undefined })}
        />
        <Select
          label="Action"
          options={ACTIONS}
          value={action}
          onChange={(chosen) => onChange({ tools, when, action: chosen })}
        />
        {action === "ask" && (
          <Select
            label="Deny after"
            options={waits}
            value={String(waitSeconds)}
            onChange={(seconds) => onChange({ ...rule, waitSeconds: Number(seconds) })}
          />
        )}
      </div>
      {action === "ask" && (
        <Switch
          label="Ask in the panel only"
          hint="Otherwise a client that can show a dialog may answer too."
          checked={panelOnly}
          onChange={(on) => onChange({ ...rule, panelOnly: on || undefined })}
        />
      )}
    </>
  );
}
