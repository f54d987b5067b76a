import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { messageOf } from "../domain/errors.ts";
import { overflowOf } from "../domain/fair-share.ts";
import type { Masker } from "../domain/masker.ts";
import type { Usage } from "../domain/traces.ts";
import type { Store } from "../store/store.ts";
import type { TraceRow } from "../store/trace-columns.ts";
import { traceRow } from "../store/trace-writes.ts";
import { DraftWriter } from "./draft-writer.ts";
import type { OpenTrace, TraceRecord } from "./open-trace.ts";
import { PayloadWriter } from "./payloads.ts";
import { UsageTally } from "./usage.ts";

const WRITE_DELAY_MS = 200;
const RETRY_DELAY_MS = 2000;
const BATCH_MAX_TRACES = 1000;
const BATCH_MAX_BYTES = 1024 * 1024;
/** How much may wait while the database refuses writes. */
const BACKLOG_MAX_BYTES = 64 * 1024 * 1024;

interface Batch {
  rows: TraceRow[];
  usage: Usage[];
  draftedIds: number[];
}

export interface WriterHealth {
  /** Why traces cannot be written just now. */
  problem?: string;
  /** Traces dropped since start-up because the backlog was full. */
  lost: number;
}

/** Writes finished traces behind the call, many to a transaction. */
export class TraceWriter {
  readonly health: WriterHealth = { lost: 0 };
  readonly #store: Store;
  readonly #masker: Masker;
  readonly #log: Logger;
  readonly #drafts: DraftWriter;
  readonly #inTurn = pLimit(1);
  readonly #backlog: Batch[] = [];
  #waiting: TraceRecord[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, masker: Masker, log: Logger) {
    this.#store = store;
    this.#masker = masker;
    this.#log = log;
    this.#drafts = new DraftWriter(store, masker);
  }

  add(record: TraceRecord): void {
    if (this.#waiting.push(record) === BATCH_MAX_TRACES) this.#schedule(0);
    else if (!this.#timer) this.#schedule(WRITE_DELAY_MS);
  }

  /** Resolves once everything added so far is written, or has been tried. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#inTurn(async () => {
      // The index takes rising ids fastest.
      const records = this.#waiting.sort((a, b) => a.summary.id - b.summary.id);
      this.#waiting = [];
      while (records.length > 0 || this.#backlog.length > 0) {
        if (records.length > 0) this.#backlog.push(this.#takeBatch(records));
        if (!(await this.#writeBacklog()) && records.length === 0) return this.#schedule(RETRY_DELAY_MS);
        if (records.length > 0) await nextTurn();
      }
    });
  }

  /** In turn with finished traces, so that no draft is written after its trace. */
  draft(traces: readonly OpenTrace[]): Promise<void> {
    return this.#inTurn(() => this.#drafts.write(traces));
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.flush(), delayMs).unref();
  }

  #takeBatch(records: TraceRecord[]): Batch {
    const rows: TraceRow[] = [];
    const tally = new UsageTally();
    const draftedIds = [];
    let bytes = 0;
    for (const { summary, detail: live } of records) {
      const detail = new PayloadWriter(this.#masker.of(summary.userId)).detail(live);
      const row = traceRow(summary, detail);
      tally.add(summary, detail);
      if (this.#drafts.forget(summary.id)) draftedIds.push(summary.id);
      if (rows.push(row) === BATCH_MAX_TRACES || (bytes += row.bytes) >= BATCH_MAX_BYTES) break;
    }
    records.splice(0, rows.length);
    return { rows, usage: tally.rows(), draftedIds };
  }

  async #writeBacklog(): Promise<boolean> {
    try {
      for (let batch; (batch = this.#backlog[0]); this.#backlog.shift()) {
        await this.#store.traces.insert(batch.rows, batch.usage, batch.draftedIds);
        for (const [userId, rows] of Map.groupBy(batch.rows, ({ item }) => item.userId))
          for (const scopeId of new Set(rows.map(({ item }) => item.scopeId)))
            this.#store.changes.announce({ topic: "traces", userId, scopeId });
      }
      this.health.problem = undefined;
      return true;
    } catch (err) {
      if (!this.health.problem) this.#log.error({ err }, "Traces cannot be written. They wait in memory.");
      this.health.problem = messageOf(err).trim();
      this.#dropOverflow();
      return false;
    }
  }

  #dropOverflow(): void {
    const waiting = this.#backlog.flatMap(({ rows }) =>
      rows.map((row) => ({ row, owner: row.item.userId, bytes: row.bytes })),
    );
    const dropped = new Set(overflowOf(waiting, BACKLOG_MAX_BYTES).map(({ row }) => row));
    if (dropped.size === 0) return;
    for (const batch of this.#backlog) batch.rows = batch.rows.filter((row) => !dropped.has(row));
    this.health.lost += dropped.size;
    this.#log.error({ lost: this.health.lost }, "The backlog of traces is full, so the oldest were dropped.");
  }
}
