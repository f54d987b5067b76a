import type { ReactNode } from "react";
import type { TracedCall } from "../../../server/domain/traces.ts";
import { formatDuration } from "../../client/format.ts";
import { serverPath } from "../../client/paths.ts";
import { Badge } from "../../components/badge.tsx";
import { Link } from "../../components/link.tsx";
import { ErrorNotice } from "../../components/notice.tsx";
import { OutcomeDot } from "../outcome.tsx";
import { CallGuardrails } from "./call-guardrails.tsx";
import { PayloadView } from "./payload-view.tsx";
import { Repairs } from "./repairs.tsx";
import { formatTokens } from "./token-bars.tsx";
import type { Tokens } from "./use-trace.ts";

interface CallDetailsProps {
  call: TracedCall;
  /** Null for a project that is gone. */
  scope: string | null;
  tokens: Tokens["calls"][number] | undefined;
}

export function CallDetails({ call, scope, tokens }: CallDetailsProps): ReactNode {
  const { name, server, tool, exposure, rule, line, startMs, durationMs, outcome, args, result, failure } = call;
  const facts = [
    durationMs !== undefined && `took ${formatDuration(durationMs)}`,
    line !== undefined && startMs !== undefined && `started at ${formatDuration(startMs)}`,
    line !== undefined && `line ${line}`,
    tokens && `returned ${formatTokens(tokens)}`,
  ];
  return (
    <div className="stack padded trace-call" role="group" aria-label="Selected call">
      <div className="stack tight">
        <div className="row">
          <h3 className="mono grow prose">{name}</h3>
          <OutcomeDot outcome={outcome} />
        </div>
        <p className="hint trace-facts">{facts.filter(Boolean).join(" · ")}</p>
        {server && (
          <p className="hint">
            {scope ? <Link href={serverPath(scope, server, tool ? { tool } : undefined)}>{server}</Link> : server}
            {exposure && !call.withheld && (
              <>
                {" · "}
                <Badge tone={exposure}>{exposure}</Badge>{" "}
                {rule === undefined ? (
                  "by the server's default"
                ) : (
                  <>
                    by the rule <code>{rule}</code>
                  </>
                )}
              </>
            )}
          </p>
        )}
        <CallGuardrails call={call} />
      </div>
      {failure && outcome !== "cancelled" && (
        <ErrorNotice
          title={failure.code === "tool_error" ? "The tool reported an error" : "The call failed"}
          error={failure}
        />
      )}
      {args && (
        <div className="stack tight">
          <h3>Arguments</h3>
          <PayloadView label="Arguments" payload={args} />
        </div>
      )}
      {args && call.repaired && <Repairs given={args} sent={call.repaired} />}
      {result && failure && (
        <details>
          <summary>Result</summary>
          <PayloadView label="Result" payload={result} />
        </details>
      )}
      {result && !failure && (
        <div className="stack tight">
          <h3>Result</h3>
          <PayloadView label="Result" payload={result} isResult />
        </div>
      )}
      {!result && outcome === "ok" && call.kind !== "sleep" && <p className="muted">Its result was not recorded.</p>}
    </div>
  );
}
