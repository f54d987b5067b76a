import type { ReactNode } from "react";
import type { ServerState, ServerSummary } from "../../server/tools/servers/server-reports.ts";
import { EXPOSURES } from "../../server/domain/exposure.ts";
import { formatNumber } from "../client/format.ts";
import { Badge, StatusDot, type Tone } from "./badge.tsx";

const STATES: Record<ServerState, [Tone, string]> = {
  connected: ["success", "Connected"],
  connecting: ["accent", "Connecting"],
  stopped: ["neutral", "Idle"],
  failed: ["danger", "Failed"],
  "needs-auth": ["warning", "Sign-in needed"],
  disabled: ["neutral", "Disabled"],
  elsewhere: ["neutral", "On your machine"],
};

export function ServerStatus({ state }: { state: ServerState }): ReactNode {
  const [tone, label] = STATES[state];
  return (
    <StatusDot tone={tone} pulse={state === "connecting"}>
      {label}
    </StatusDot>
  );
}

/** How many tools have each exposure. */
export function ExposureCounts({ counts }: { counts: NonNullable<ServerSummary["toolCounts"]> }): ReactNode {
  return EXPOSURES.map(
    (exposure) =>
      counts[exposure] > 0 && (
        <Badge key={exposure} tone={exposure}>
          {formatNumber(counts[exposure])} {exposure}
        </Badge>
      ),
  );
}
