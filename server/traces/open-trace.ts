import type { Outcome, TraceDetail, TracedCall, TraceKind, TraceSummary } from "../model/traces.ts";

const CALLS_KEPT_MAX = 2000;

export interface TraceStart {
  kind: TraceKind;
  userId: string;
  scopeId: string;
  client: string;
}

/** A trace as it stands, with its values still live. */
export interface TraceRecord {
  summary: TraceSummary;
  detail: TraceDetail<unknown>;
}

/** A script, call or search that is under way. */
export class OpenTrace implements TraceRecord {
  readonly summary: TraceSummary;
  readonly detail: TraceDetail<unknown> = { calls: [] };
  readonly #began = performance.now();
  readonly #onFinish: (trace: OpenTrace) => void;

  constructor(id: number, { kind, userId, scopeId, client }: TraceStart, onFinish: (trace: OpenTrace) => void) {
    const startedAt = Date.now();
    this.summary = {
      id,
      kind,
      userId,
      scopeId,
      client,
      tools: [],
      calls: 0,
      failedCalls: 0,
      outcome: "running",
      startedAt,
      durationMs: 0,
    };
    this.#onFinish = onFinish;
  }

  /** Milliseconds from the start of the trace to a `performance.now()` reading. */
  elapsed(at = performance.now()): number {
    return Math.round((at - this.#began) * 100) / 100;
  }

  /** The caller fills in the rest of the call as it learns it, then passes it to `endCall`. */
  startCall(call: Omit<TracedCall<unknown>, "outcome">): TracedCall<unknown> {
    const started: TracedCall<unknown> = { startMs: this.elapsed(), outcome: "running", ...call };
    if (call.kind === "tool") this.summary.calls++;
    if (this.detail.calls.length < CALLS_KEPT_MAX) this.detail.calls.push(started);
    else this.detail.omittedCalls = (this.detail.omittedCalls ?? 0) + 1;
    return started;
  }

  endCall(call: TracedCall<unknown>, outcome: Outcome): void {
    if (call.outcome !== "running") return;
    call.outcome = outcome;
    call.durationMs ??= Math.round((this.elapsed() - (call.startMs ?? 0)) * 100) / 100;
    if (outcome === "error") this.summary.failedCalls++;
  }

  finish(outcome: Outcome): void {
    for (const call of this.detail.calls) this.endCall(call, "cancelled");
    this.summary.outcome = outcome;
    this.summary.durationMs = this.elapsed();
    this.#onFinish(this);
  }
}
