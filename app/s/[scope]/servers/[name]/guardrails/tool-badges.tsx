import type { ReactNode } from "react";
import type { ToolReport } from "../../../../../../server/tools/servers/server-reports.ts";
import { describeVerdict } from "../../../../../../server/domain/approvals.ts";
import { countInvisible } from "../../../../../../server/domain/invisible.ts";
import { type Withheld, WITHHELD_BECAUSE } from "../../../../../../server/domain/withheld.ts";
import { Badge } from "../../../../../components/badge.tsx";

export function WithheldBadge({ why }: { why: Withheld }): ReactNode {
  const title = `Withheld: ${WITHHELD_BECAUSE[why]}.`;
  return why === "read-only" ? (
    <span className="muted truncate" title={title}>
      read-only switch
    </span>
  ) : (
    <Badge tone="warning" title={title}>
      {why === "broken-lockfile" ? "broken lockfile" : "needs review"}
    </Badge>
  );
}

export function GuardBadges({ tool: { verdict, definition } }: { tool: ToolReport }): ReactNode {
  return (
    <>
      {verdict && (
        <Badge tone={verdict.action === "deny" ? "danger" : "warning"} title={`By ${describeVerdict(verdict)}`}>
          {verdict.action === "deny" ? "denied" : "asks"}
        </Badge>
      )}
      {countInvisible(JSON.stringify(definition)) > 0 && <Badge tone="danger">invisible characters</Badge>}
    </>
  );
}
