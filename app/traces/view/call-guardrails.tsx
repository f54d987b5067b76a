import type { ReactNode } from "react";
import { type ApprovalRecord, describeVerdict } from "../../../server/domain/approvals.ts";
import type { TracedCall } from "../../../server/domain/traces.ts";
import { WITHHELD_BECAUSE } from "../../../server/domain/withheld.ts";
import { formatDuration } from "../../client/format.ts";
import { Badge, type Tone } from "../../components/badge.tsx";

const DECISIONS: Record<ApprovalRecord["decision"], [Tone, string]> = {
  waiting: ["warning", "Waiting for approval"],
  approved: ["success", "Approved"],
  "approved-for-session": ["success", "Approved for the session"],
  denied: ["danger", "Denied"],
  "denied-by-rule": ["danger", "Denied"],
  unanswered: ["danger", "Not answered"],
  withdrawn: ["neutral", "Withdrawn"],
};
const PLACES = {
  panel: "in the panel",
  command: "from a terminal",
  client: "in the client",
  program: "through onApproval",
};
const DEEDS = {
  "rewrote-arguments": "rewrote the arguments",
  "rewrote-result": "rewrote the result",
  blocked: "blocked it",
  failed: "failed, which blocked it",
};

function Decision({ record: { decision, rule, by, via, waitedMs } }: { record: ApprovalRecord }): ReactNode {
  const [tone, label] = DECISIONS[decision];
  const facts = [
    by && via && `by ${by} ${PLACES[via]}`,
    waitedMs !== undefined && `after ${formatDuration(waitedMs)}`,
    `under ${describeVerdict(rule)}`,
  ];
  return (
    <p className="hint prose">
      <Badge tone={tone}>{label}</Badge> {facts.filter(Boolean).join(", ")}
    </p>
  );
}

/** What the guardrails did to one call. */
export function CallGuardrails({ call: { withheld, hooks = [], approval } }: { call: TracedCall }): ReactNode {
  return (
    <>
      {withheld && (
        <p className="hint">
          <Badge tone="warning">Withheld</Badge> because {WITHHELD_BECAUSE[withheld]}
        </p>
      )}
      {hooks.map(({ hook, did }, index) => (
        <p key={index} className="hint prose">
          <Badge>Hook</Badge> <code>{hook}</code> {DEEDS[did]}
        </p>
      ))}
      {approval && <Decision record={approval} />}
    </>
  );
}
