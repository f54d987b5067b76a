import type { Logger } from "pino";
import { ToolyardError } from "../domain/errors.ts";
import { InFlight } from "../domain/in-flight.ts";
import type { Masker } from "../domain/masker.ts";
import { REPLICAS_MAX } from "../domain/settings.ts";
import {
  type StoredTrace,
  type TraceAmount,
  type TraceFilter,
  type TraceListItem,
  type Usage,
  withoutPrivateParts,
} from "../domain/traces.ts";
import { readRecordClock } from "../store/record-clock.ts";
import type { Store } from "../store/store.ts";
import type { DraftHead } from "../store/trace-drafts.ts";
import { matchesTerms, termQuery } from "../store/trace-terms.ts";
import { interrupted, snapshotOf } from "./draft-writer.ts";
import { OpenTrace, type TraceKeeper, type TraceRecord, type TraceStart } from "./open-trace.ts";
import { type Retention, surplusTraces } from "./retention.ts";
import { withOwnRunMarked } from "./saved-script-runs.ts";
import { TraceWriter, type WriterHealth } from "./trace-writer.ts";
import { HOUR_MS } from "./usage.ts";

/** An id is the start time in milliseconds times this, plus a counter. */
export const IDS_PER_MS = 1000;
/** Live traces count from the bottom of a millisecond's ids, and imported ones take the rest. */
const LIVE_IDS_PER_MS = 500;
/** Running traces are stored and announced this often, once they have run for a while. Together, well under a second. */
const TICK_MS = 400;
const DRAFTED_AFTER_MS = 250;
const USAGE_KEPT_DAYS = 90;

export function importedId(at: number, slot: number): number {
  return at * IDS_PER_MS + LIVE_IDS_PER_MS + (slot % (IDS_PER_MS - LIVE_IDS_PER_MS));
}

/** Records scripts, calls and searches, and finds them again. */
export class Traces {
  readonly #store: Store;
  readonly #masker: Masker;
  readonly #writer: TraceWriter;
  readonly #running = new InFlight<number, OpenTrace>();
  readonly #log: Logger;
  readonly #keeper: TraceKeeper;
  readonly #ticker = setInterval(() => this.#tick(), TICK_MS).unref();
  readonly #listeners: ((trace: TraceRecord) => void)[] = [];
  #lastId: number;
  #isDrafting = false;

  private constructor(store: Store, masker: Masker, log: Logger, lastId: number) {
    this.#store = store;
    this.#masker = masker;
    this.#writer = new TraceWriter(store, masker, log);
    this.#log = log;
    this.#keeper = { masker, onFinish: (trace) => this.#onFinish(trace), save: (trace) => this.#writer.draft([trace]) };
    this.#lastId = lastId;
  }

  static async load(store: Store, masker: Masker, log: Logger): Promise<Traces> {
    return new Traces(store, masker, log, await store.traces.highestId());
  }

  get health(): WriterHealth {
    return this.#writer.health;
  }

  /** Told of each trace as it finishes, on the call path and with its values not yet masked. */
  onFinished(listener: (trace: TraceRecord) => void): void {
    this.#listeners.push(listener);
  }

  begin(start: TraceStart): OpenTrace {
    // Each replica takes the ids that leave its own slot as remainder.
    const step = Math.max(Math.floor(this.#lastId / REPLICAS_MAX) + 1, Date.now() * (IDS_PER_MS / REPLICAS_MAX));
    this.#lastId = step * REPLICAS_MAX + (this.#store.replicas?.slot ?? 0);
    const trace = new OpenTrace(this.#lastId, start, this.#keeper);
    this.#running.set(this.#lastId, trace);
    return trace;
  }

  /** Adds traces from an agent's log. One that is already stored is skipped, so importing twice is harmless. */
  async import(records: readonly TraceRecord[]): Promise<void> {
    await this.#writer.flush();
    const added = new Map<number, TraceRecord>();
    for (const { summary, detail } of records) {
      // Two calls of one millisecond may ask for the same id. The second takes the next that is free.
      for (let { id } = summary; ; id += (id + 1) % IDS_PER_MS === 0 ? LIVE_IDS_PER_MS + 1 : 1) {
        const holder = added.get(id) ?? (await this.#store.traces.get(id));
        if (!holder) added.set(id, { summary: { ...summary, id }, detail });
        if ((holder?.detail.importedFrom ?? detail.importedFrom) === detail.importedFrom) break;
      }
    }
    for (const record of added.values()) this.#writer.add(record);
    await this.#writer.flush();
  }

  /** Newest first. Of other people's traces, only what a manager may see. */
  async list(filter: TraceFilter, userId: string, managedScopeIds: readonly string[] = []): Promise<TraceListItem[]> {
    const query = termQuery(filter, userId, managedScopeIds);
    const isVisible = (item: TraceListItem): boolean =>
      item.userId === userId || managedScopeIds.includes(item.scopeId);
    const matches = ({ item, terms }: DraftHead): boolean => item.id < query.before && matchesTerms(terms, query);
    // A snapshot masks a whole trace, so no more are taken than the page needs.
    const here = Iterator.from([...this.#running.values()].reverse())
      .filter(({ summary }) => isVisible(summary))
      .map((trace) => snapshotOf(trace, this.#masker))
      .filter(matches)
      .take(filter.limit);
    const running = [...here, ...(await this.#settle()).filter(matches)].map(({ item }) => item);
    const items = new Map([...running, ...(await this.#store.traces.find(query))].map((item) => [item.id, item]));
    return [...items.values()]
      .filter(isVisible)
      .sort((a, b) => b.id - a.id)
      .slice(0, filter.limit)
      .map((item) => (item.userId === userId ? item : withoutPrivateParts(item)));
  }

  async get(id: number): Promise<StoredTrace | undefined> {
    const running = this.#running.get(id);
    if (running) return snapshotOf(running, this.#masker);
    const isElsewhere = (await this.#settle()).some(({ item }) => item.id === id);
    const stored =
      (isElsewhere ? await this.#store.traceDrafts.get(id) : undefined) ?? (await this.#store.traces.get(id));
    return stored && withOwnRunMarked(stored);
  }

  async delete({ id, outcome, userId, scopeId }: TraceListItem): Promise<void> {
    if (outcome === "running")
      throw new ToolyardError("conflict", "This trace is still running. Delete it when it has ended.");
    await this.#store.traces.delete([id]);
    this.#store.changes.announce({ topic: "traces", userId, scopeId });
  }

  async usage(filter: { userId?: string; scopeId: string; hours: number }): Promise<Usage[]> {
    await this.#settle();
    const { hours, ...of } = filter;
    return this.#store.traces.usage({ ...of, fromHour: Math.floor(Date.now() / HOUR_MS) - hours + 1 });
  }

  async totals(): Promise<TraceAmount> {
    await this.#settle();
    const sum = { traces: 0, bytes: 0 };
    for (const { traces, bytes } of (await this.#store.traces.totals()).values()) {
      sum.traces += traces;
      sum.bytes += bytes;
    }
    return sum;
  }

  /** What `prune` would delete. */
  async surplus({ days, megabytes }: Retention): Promise<TraceAmount> {
    await this.#settle();
    const cutoff = await readRecordClock(this.#store);
    const sum = { traces: 0, bytes: 0 };
    for await (const step of surplusTraces(this.#store.traces, cutoff(days), megabytes)) {
      sum.traces += step.length;
      for (const { bytes } of step) sum.bytes += bytes;
    }
    return sum;
  }

  /** Deletes traces until the rest are young enough and small enough. */
  async prune({ days, megabytes }: Retention): Promise<void> {
    await this.#settle();
    const rows = this.#store.traces;
    const cutoff = await readRecordClock(this.#store);
    // Two replicas at once would each make room for the same excess.
    await this.#store.withLock("prune traces", async () => {
      for await (const step of surplusTraces(rows, cutoff(days), megabytes))
        await rows.delete(step.map(({ id }) => id));
    });
    await rows.deleteUsage(Math.floor(cutoff(USAGE_KEPT_DAYS) / HOUR_MS));
  }

  close(): Promise<void> {
    clearInterval(this.#ticker);
    for (const trace of this.#running.values()) trace.finish("cancelled");
    return this.#writer.flush();
  }

  #onFinish(trace: OpenTrace): void {
    if (!this.#running.take(trace.summary.id)) return;
    this.#writer.add(trace);
    for (const listener of this.#listeners) listener(trace);
  }

  /** Stores what has finished here, and what a dead process left. Resolves to the traces that run on other replicas. */
  async #settle(): Promise<DraftHead[]> {
    await this.#writer.flush();
    const { traceDrafts } = this.#store;
    const running = [];
    for (const [process, heads] of Map.groupBy(await traceDrafts.heads(), ({ process }) => process)) {
      const ended = await traceDrafts
        .endAbandoned(process, interrupted)
        .catch((err: unknown) => this.#log.warn({ err }, "Interrupted traces could not be stored"));
      if (!ended) running.push(...heads);
    }
    return running;
  }

  #tick(): void {
    const running = [...this.#running.values()];
    for (const userId of new Set(running.map(({ summary }) => summary.userId)))
      this.#store.changes.announce({ topic: "traces", userId });
    const lasting = running.filter((trace) => trace.elapsed() >= DRAFTED_AFTER_MS);
    if (lasting.length === 0 || this.#isDrafting) return;
    this.#isDrafting = true;
    // The next tick tries again, and the list reports a database that refuses traces.
    void this.#writer
      .draft(lasting)
      .catch((err: unknown) => this.#log.debug({ err }, "Running traces could not be stored"))
      .finally(() => (this.#isDrafting = false));
  }
}
