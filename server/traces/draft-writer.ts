import { setImmediate as nextTurn } from "node:timers/promises";
import type { Masker } from "../domain/masker.ts";
import type { StoredTrace, TraceDetail, TracedCall, Usage } from "../domain/traces.ts";
import type { Store } from "../store/store.ts";
import type { TraceRow } from "../store/trace-columns.ts";
import { type DraftChange, type DraftHead, draftParts } from "../store/trace-drafts.ts";
import { describeTrace } from "../store/trace-terms.ts";
import { traceRow } from "../store/trace-writes.ts";
import type { OpenTrace } from "./open-trace.ts";
import { PayloadWriter } from "./payloads.ts";
import { UsageTally } from "./usage.ts";

interface Written {
  revision: number;
  connections: number | undefined;
  parts: string[];
}

/** Many large traces at once may hold up calls for this long at a time. */
const TURN_MS = 10;
const INTERRUPTED_NOTE =
  "Toolyard was killed while this ran. Calls of the last second may be missing, and a call that shows as interrupted may have been carried out.";

/** A running trace as it would be stored just now. */
export function snapshotOf(trace: OpenTrace, masker: Masker): DraftHead & { detail: TraceDetail } {
  const detail = new PayloadWriter(masker.of(trace.summary.userId)).detail(trace.detail);
  return { detail, ...describeTrace({ ...trace.summary, durationMs: trace.elapsed() }, detail) };
}

/** The trace that a draft becomes when its process is gone. */
export function interrupted({ item, detail: draft }: StoredTrace): { row: TraceRow; usage: Usage[] } {
  const summary = { ...item, outcome: "interrupted" as const };
  const end = (call: TracedCall): TracedCall =>
    call.outcome === "running" ? { ...call, outcome: "interrupted" } : call;
  const detail = { ...draft, calls: draft.calls.map(end), notes: [INTERRUPTED_NOTE, ...(draft.notes ?? [])] };
  const tally = new UsageTally();
  tally.add(summary, detail);
  return { row: traceRow(summary, detail), usage: tally.rows() };
}

/** Stores what running traces have done so far, so that a kill does not take it along. */
export class DraftWriter {
  readonly #store: Store;
  readonly #masker: Masker;
  readonly #written = new Map<number, Written | undefined>();

  constructor(store: Store, masker: Masker) {
    this.#store = store;
    this.#masker = masker;
  }

  /** Writes only what has changed. */
  async write(traces: readonly OpenTrace[]): Promise<void> {
    const connections = this.#store.replicas?.connections;
    const changes: (DraftChange & { written: Written })[] = [];
    let turnBegan = performance.now();
    for (const trace of traces) {
      if (performance.now() - turnBegan > TURN_MS) turnBegan = await nextTurn().then(() => performance.now());
      const { summary, revision } = trace;
      const last = this.#written.get(summary.id);
      // While this replica was cut off, another may have ended its drafts.
      const stored = last?.connections === connections ? last : undefined;
      if (summary.outcome !== "running" || stored?.revision === revision) continue;
      const { detail, ...head } = snapshotOf(trace, this.#masker);
      const parts = draftParts(head, detail);
      const changed = [...parts.entries()].filter(([place, json]) => json !== stored?.parts[place]);
      changes.push({ traceId: summary.id, parts: changed, written: { revision, connections, parts } });
      // A write that seems to fail may have been committed.
      this.#written.set(summary.id, stored);
    }
    if (changes.length === 0) return;
    await this.#store.traceDrafts.write(changes);
    for (const { traceId, written } of changes) this.#written.set(traceId, written);
  }

  /** For a trace that has ended. True when it may have a draft. */
  forget(traceId: number): boolean {
    return this.#written.delete(traceId);
  }
}
