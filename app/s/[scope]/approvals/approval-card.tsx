import { type ReactNode, useState } from "react";
import { hasTrait } from "../../../../server/domain/annotations.ts";
import {
  type ApprovalAnswer,
  approvalTitle,
  describeVerdict,
  type PendingApproval,
  REASON_MAX_CHARS,
} from "../../../../server/domain/approvals.ts";
import { countInvisible, revealInvisible, visibleJsonWithLines } from "../../../../server/domain/invisible.ts";
import { OWN_SCOPE } from "../../../../server/domain/scope.ts";
import { api } from "../../../client/api.ts";
import { tracePath } from "../../../client/paths.ts";
import { useAction } from "../../../client/use-api.ts";
import { Badge } from "../../../components/badge.tsx";
import { CodeBlock } from "../../../components/code-block.tsx";
import { TextField } from "../../../components/field.tsx";
import { Form } from "../../../components/form.tsx";
import { Link } from "../../../components/link.tsx";
import { Notice } from "../../../components/notice.tsx";
import { SteadyButton } from "../../../components/steady-button.tsx";
import { toast } from "../../../components/toast.tsx";
import "./approvals.css";
import { useNow } from "../../../components/time-ago.tsx";

function TimeLeft({ until }: { until: number }): ReactNode {
  const seconds = Math.max(0, Math.floor((until - useNow(1000)) / 1000));
  return (
    <span className="hint number" role="timer">
      Denied in {Math.floor(seconds / 60)}:{String(seconds % 60).padStart(2, "0")}
    </span>
  );
}

export function ApprovalCard({ approval }: { approval: PendingApproval }): ReactNode {
  const { id, scope, client, script, rule, annotations, hasSession, traceId, expiresAt } = approval;
  const title = approvalTitle(approval);
  const [reason, setReason] = useState("");
  const answer = useAction((json: ApprovalAnswer) => api.approvals[":id"].$post({ param: { id }, json }), {
    onDone: (_, { choice }) => toast(`${choice === "deny" ? "Denied" : "Approved"} ${title}.`),
  });
  const send = (given: ApprovalAnswer): void => void (answer.pending || answer.run(given));
  return (
    <section className="card padded stack" aria-label={title}>
      <div className="stack tight">
        <div className="row">
          <h2 className="mono prose">{title}</h2>
          {hasTrait(annotations, "read-only") ? (
            <Badge tone="success">read-only</Badge>
          ) : hasTrait(annotations, "destructive") ? (
            <Badge tone="danger">may be destructive</Badge>
          ) : (
            <Badge>writes</Badge>
          )}
          <span className="grow" />
          <TimeLeft until={expiresAt} />
        </div>
        <p className="hint prose">
          Called by {revealInvisible(client)}
          {scope !== OWN_SCOPE && ` in ${scope}`}
          {script && (
            <>
              , from{" "}
              <Link href={tracePath(traceId)}>{script.line ? `line ${script.line} of a script` : "a script"}</Link>
            </>
          )}
          . Held by {describeVerdict(rule)}.
        </p>
      </div>
      {countInvisible(JSON.stringify(approval.arguments)) > 0 && (
        <Notice tone="warning">The arguments hold invisible characters, which are written here as their codes.</Notice>
      )}
      <CodeBlock label="Arguments that will be sent" code={visibleJsonWithLines(approval.arguments)} />
      <div className="approval-answers">
        <div className="row">
          <SteadyButton variant="primary" onClick={() => send({ choice: "once" })}>
            Approve once
          </SteadyButton>
          {hasSession && (
            <SteadyButton
              title="This tool then runs with any arguments, until the client's MCP session ends."
              onClick={() => send({ choice: "session" })}
            >
              Approve for this session
            </SteadyButton>
          )}
        </div>
        <Form className="approval-denial" onSubmit={() => send({ choice: "deny", reason: reason.trim() || undefined })}>
          <TextField
            label="Reason for a denial"
            hideLabel
            placeholder="Reason, for the model (optional)"
            maxLength={REASON_MAX_CHARS}
            value={reason}
            onChange={setReason}
          />
          <SteadyButton type="submit">Deny</SteadyButton>
        </Form>
      </div>
    </section>
  );
}
