import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { messageOf } from "../model/errors.ts";
import type { Masker } from "../model/masker.ts";
import type { Usage } from "../model/traces.ts";
import type { Store } from "../store/store.ts";
import type { TraceRow } from "../store/trace-rows.ts";
import type { TraceRecord } from "./open-trace.ts";
import { PayloadWriter } from "./payloads.ts";
import { describeTrace } from "./terms.ts";
import { UsageTally } from "./usage.ts";

const WRITE_DELAY_MS = 200;
const RETRY_DELAY_MS = 2000;
const BATCH_MAX_TRACES = 1000;
const BATCH_MAX_CHARS = 1024 * 1024;
/** How much may wait while the database refuses writes. */
const BACKLOG_MAX_CHARS = 64 * 1024 * 1024;

interface Batch {
  rows: TraceRow[];
  usage: Usage[];
  chars: number;
}

export interface WriterHealth {
  /** Why traces cannot be written just now. */
  problem?: string;
  /** Traces dropped since start-up because the backlog was full. */
  lost: number;
}

/** Writes finished traces behind the call, many to a statement. */
export class TraceWriter {
  readonly health: WriterHealth = { lost: 0 };
  readonly #store: Store;
  readonly #masker: Masker;
  readonly #log: Logger;
  readonly #inTurn = pLimit(1);
  readonly #backlog: Batch[] = [];
  #waiting: TraceRecord[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(store: Store, masker: Masker, log: Logger) {
    this.#store = store;
    this.#masker = masker;
    this.#log = log;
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

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.flush(), delayMs).unref();
  }

  #takeBatch(records: TraceRecord[]): Batch {
    const rows: TraceRow[] = [];
    const tally = new UsageTally();
    let chars = 0;
    for (const { summary, detail: live } of records) {
      const detail = new PayloadWriter(this.#masker.of(summary.userId)).detail(live);
      const detailJson = JSON.stringify(detail);
      tally.add(summary, detail);
      rows.push({ ...describeTrace(summary, detail), detailJson });
      chars += detailJson.length;
      if (rows.length === BATCH_MAX_TRACES || chars >= BATCH_MAX_CHARS) break;
    }
    records.splice(0, rows.length);
    return { rows, usage: tally.rows(), chars };
  }

  async #writeBacklog(): Promise<boolean> {
    try {
      for (let batch; (batch = this.#backlog[0]); this.#backlog.shift()) {
        await this.#store.traces.insert(batch.rows, batch.usage);
        const owners = new Map(batch.rows.map(({ item }) => [item.userId + item.scopeId, item]));
        for (const { userId, scopeId } of owners.values())
          this.#store.changes.announce({ topic: "traces", userId, scopeId });
      }
      this.health.problem = undefined;
      return true;
    } catch (err) {
      if (!this.health.problem) this.#log.error({ err }, "Traces cannot be written. They wait in memory.");
      this.health.problem = messageOf(err).trim();
      while (this.#backlog.reduce((sum, { chars }) => sum + chars, 0) > BACKLOG_MAX_CHARS) {
        this.health.lost += this.#backlog.shift()?.rows.length ?? 0;
        this.#log.error({ lost: this.health.lost }, "The backlog of traces is full, so the oldest were dropped.");
      }
      return false;
    }
  }
}
