import "./cost.css";
import type { ReactNode } from "react";
import type { Exposure } from "../../../../server/domain/exposure.ts";
import { formatNumber } from "../../../client/format.ts";
import { Badge, type Tone } from "../../../components/badge.tsx";
import { formatChange } from "./use-cost.ts";

interface TokenBarProps {
  tokens: number;
  /** The tokens of a full bar. */
  scale: number;
  tone: Exposure | Tone;
  /** Marks the one of several alternatives that is in force. */
  isChosen?: boolean;
}

export function TokenBar({ tokens, scale, tone, isChosen }: TokenBarProps): ReactNode {
  return (
    <div className="cost-bar" data-tone={tone} data-chosen={isChosen}>
      <span>
        {formatNumber(tokens)}
        {isChosen && <span className="visually-hidden"> (chosen)</span>}
      </span>
      <div>{tokens > 0 && <div style={{ width: `${(100 * tokens) / scale}%` }} />}</div>
    </div>
  );
}

export function TokenChange({ tokens, unit = "" }: { tokens: number; unit?: string }): ReactNode {
  return (
    <Badge tone={tokens < 0 ? "success" : tokens > 0 ? "warning" : "neutral"}>{formatChange(tokens) + unit}</Badge>
  );
}

/** A figure, after its change against what is saved. */
export function TokensNow({ tokens, change }: { tokens: number; change?: number }): ReactNode {
  return (
    <span className="cost-now">
      {change ? <TokenChange tokens={change} /> : null} <strong>{formatNumber(tokens)}</strong>
    </span>
  );
}
