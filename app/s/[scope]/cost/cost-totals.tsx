import "./cost.css";
import type { ReactNode } from "react";
import type { ScopeCost } from "../../../../server/tools/cost/cost-reports.ts";
import { formatNumber } from "../../../client/format.ts";
import { CLIENTS } from "./use-cost.ts";

/** What a whole scope adds to each request, and what it would add at most. Tools that are not known yet are left out. */
export function CostTotals({ total: { now, under }, unmeasured }: Pick<ScopeCost, "total" | "unmeasured">): ReactNode {
  return (
    <div className="cost-totals">
      {CLIENTS.map(({ value: client, label }) => (
        <div key={client} className="card padded stack tight" role="group" aria-label={label}>
          <span className="muted">{label}</span>
          <p>
            <strong className="figure">{formatNumber(now[client])}</strong> tokens
          </p>
          <p className="hint">
            {unmeasured.length > 0 && "At least "}
            {formatNumber(under.direct[client])} with every server direct
          </p>
        </div>
      ))}
    </div>
  );
}
