import type { Masker } from "../domain/masker.ts";
import type { Outcome, TraceDetail, TracedCall, TraceSummary } from "../domain/traces.ts";
import { CallCutter } from "./call-cutter.ts";

const CALLS_KEPT_MAX = 2000;
/** Past the limit, this many more are kept if they fail. */
const LATE_FAILURES_MAX = 200;

export type TraceStart = Pick<
  TraceSummary,
  "kind" | "userId" | "scopeId" | "client" | "folder" | "session" | "keyLabel"
>;

/** What an open trace needs from whoever stores it. */
export interface TraceKeeper {
  masker: Masker;
  onFinish(trace: OpenTrace): void;
  save(trace: OpenTrace): Promise<void>;
}

/** A trace as it stands, with its values not yet masked. */
export interface TraceRecord {
  summary: TraceSummary;
  detail: TraceDetail<unknown>;
}

/** A script, call or search that is under way. */
export class OpenTrace implements TraceRecord {
  readonly summary: TraceSummary;
  readonly detail: TraceDetail<unknown> = { calls: [] };
  /** Rises with every call that starts or ends. */
  revision = 0;
  readonly #began = performance.now();
  readonly #keeper: TraceKeeper;
  readonly #cutter: CallCutter;
  #omitted: WeakSet<TracedCall<unknown>> | undefined;

  constructor(id: number, start: TraceStart, keeper: TraceKeeper) {
    const { kind, userId, scopeId, client, folder, session, keyLabel } = start;
    const startedAt = Date.now();
    this.summary = {
      id,
      kind,
      userId,
      scopeId,
      client,
      folder,
      session,
      keyLabel,
      tools: [],
      calls: 0,
      failedCalls: 0,
      outcome: "running",
      startedAt,
      durationMs: 0,
    };
    this.#keeper = keeper;
    this.#cutter = new CallCutter(keeper.masker.of(userId));
  }

  /** Milliseconds from the start of the trace to a `performance.now()` reading. */
  elapsed(at = performance.now()): number {
    return Math.round((at - this.#began) * 100) / 100;
  }

  /** The caller fills in the rest of the call as it learns it, then passes it to `endCall`. */
  startCall(call: Omit<TracedCall<unknown>, "outcome">): TracedCall<unknown> {
    const started: TracedCall<unknown> = { startMs: this.elapsed(), outcome: "running", ...call };
    this.revision++;
    if (call.kind === "tool") this.summary.calls++;
    if (this.detail.calls.length < CALLS_KEPT_MAX) this.detail.calls.push(started);
    else {
      (this.#omitted ??= new WeakSet()).add(started);
      this.detail.omittedCalls = (this.detail.omittedCalls ?? 0) + 1;
    }
    return started;
  }

  /** The trace of a call turns out to be that of a saved script, whose own calls follow. */
  becomeScript(call: TracedCall<unknown>): void {
    this.summary.kind = call.kind = "script";
    this.summary.script = call.tool;
    this.summary.calls--;
  }

  /** From here on, the call's values are the trace's own, and may have been cut. */
  endCall(call: TracedCall<unknown>, outcome: Outcome): void {
    if (call.outcome !== "running") return;
    this.revision++;
    call.outcome = outcome;
    call.durationMs ??= Math.round((this.elapsed() - (call.startMs ?? 0)) * 100) / 100;
    if (outcome === "error" && call.kind !== "script") this.summary.failedCalls++;
    if (outcome === "error" && this.detail.calls.length < CALLS_KEPT_MAX + LATE_FAILURES_MAX) this.#keep(call);
    if (!this.#omitted?.has(call)) this.#cutter.cut(call, { inScript: this.summary.kind === "script" });
  }

  /** Resolves once this call is on disk as it stands, however many came before it. */
  save(call: TracedCall<unknown>): Promise<void> {
    this.#keep(call);
    this.revision++;
    return this.#keeper.save(this);
  }

  finish(outcome: Outcome): void {
    for (const call of this.detail.calls) this.endCall(call, "cancelled");
    this.summary.outcome = outcome;
    this.summary.durationMs = this.elapsed();
    this.#keeper.onFinish(this);
  }

  #keep(call: TracedCall<unknown>): void {
    if (!this.#omitted?.delete(call)) return;
    this.detail.calls.push(call);
    this.detail.omittedCalls = (this.detail.omittedCalls ?? 0) - 1 || undefined;
  }
}
