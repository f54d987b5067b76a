import type { ReactNode } from "react";
import { failureWithin, type Outcome, type TraceKind } from "../../server/domain/traces.ts";
import { StatusDot, type Tone } from "../components/badge.tsx";

export const KIND_LABELS: Record<TraceKind, string> = { script: "Script", call: "Call", search: "Search" };

export const OUTCOME_LOOKS: Record<Outcome, { label: string; tone: Tone }> = {
  ok: { label: "Succeeded", tone: "success" },
  error: { label: "Failed", tone: "danger" },
  cancelled: { label: "Cancelled", tone: "neutral" },
  interrupted: { label: "Interrupted", tone: "warning" },
  empty: { label: "No match", tone: "warning" },
  running: { label: "Running", tone: "accent" },
};

export function OutcomeDot({ outcome, failedCalls = 0 }: { outcome: Outcome; failedCalls?: number }): ReactNode {
  const failure = failureWithin(outcome, failedCalls);
  const { label, tone } = failure ? ({ label: failure, tone: "danger" } as const) : OUTCOME_LOOKS[outcome];
  return (
    <StatusDot tone={tone} pulse={outcome === "running"}>
      {label}
    </StatusDot>
  );
}

export function titleOf({ kind, tools, script }: { kind: TraceKind; tools: string[]; script?: string }): string {
  return (kind === "call" ? tools[0] : script) ?? KIND_LABELS[kind];
}
