import "./cost.css";
import type { ReactNode } from "react";
import type { Figures } from "../../../../server/tools/cost/cost-reports.ts";
import { formatNumber } from "../../../client/format.ts";
import { CLIENTS } from "./use-cost.ts";

/** What a whole scope adds to each request, and what it would add at most. */
export function CostTotals({ now, under: { direct } }: Figures): ReactNode {
  return (
    <div className="cost-totals">
      {CLIENTS.map(({ value: client, label }) => (
        <div key={client} className="card padded stack tight" role="group" aria-label={label}>
          <span className="muted">{label}</span>
          <p>
            <strong className="figure">{formatNumber(now[client])}</strong> tokens
          </p>
          <p className="hint">{formatNumber(direct[client])} with every server direct</p>
        </div>
      ))}
    </div>
  );
}
