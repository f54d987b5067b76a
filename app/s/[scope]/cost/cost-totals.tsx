import "./cost.css";
import type { ReactNode } from "react";
import type { Figures } from "../../../../server/tools/cost/cost-reports.ts";
import { formatNumber } from "../../../client/format.ts";
import { CLIENTS } from "./use-cost.ts";

/** What a whole scope adds to each request, and what its exposure saves. */
export function CostTotals({ now, under: { direct } }: Figures): ReactNode {
  return (
    <div className="cost-totals">
      {CLIENTS.map(({ value: client, label }) => {
        const percentSaved = Math.floor(100 * (1 - now[client] / direct[client]));
        return (
          <div key={client} className="card padded stack tight" role="group" aria-label={label}>
            <span className="muted">{label}</span>
            <p>
              <strong className="figure">{formatNumber(now[client])}</strong> tokens
            </p>
            <p className="hint">
              {percentSaved > 0 && (
                <>
                  <span className="toned" data-tone="success">
                    {percentSaved}% less
                  </span>{" "}
                  than the{" "}
                </>
              )}
              {formatNumber(direct[client])} with every server direct
            </p>
          </div>
        );
      })}
    </div>
  );
}
