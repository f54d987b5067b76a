import { parseJson } from "../domain/json.ts";
import type { Outcome, StoredTrace, TraceAmount, TraceKind, TraceListItem, Usage } from "../domain/traces.ts";
import type { Database } from "./database.ts";
import type { Trace } from "./generated/client.ts";
import { readToolsColumn, type TraceRow } from "./trace-columns.ts";
import { TRACE_DIALECTS, type TraceDialect } from "./trace-dialects.ts";
import type { TermQuery } from "./trace-index.ts";
import { TraceWrites } from "./trace-writes.ts";

/** Few enough that reading or deleting them does not hold up a call. */
const STEP_TRACES = 500;

export interface TraceSize {
  id: number;
  userId: string;
  startedAt: number;
  bytes: number;
}

export function itemOf(row: Omit<Trace, "detail">): TraceListItem {
  return {
    ...{ id: Number(row.id), kind: row.kind as TraceKind, userId: row.userId, scopeId: row.scopeId },
    ...{ client: row.client, folder: row.folder ?? undefined, session: row.session ?? undefined },
    keyLabel: row.keyLabel ?? undefined,
    ...readToolsColumn(row.tools),
    ...{ calls: row.calls, failedCalls: row.failedCalls },
    ...{ outcome: row.outcome as Outcome, startedAt: Number(row.startedAt), durationMs: row.durationMs },
    ...{ preview: row.preview ?? undefined, problem: row.problem ?? undefined },
  };
}

/** The traces that have ended, one to a row. */
export class TraceRows {
  readonly #database: Database;
  readonly #dialect: TraceDialect;

  constructor(database: Database) {
    this.#database = database;
    this.#dialect = TRACE_DIALECTS[database.provider];
  }

  /** `rows` are in order of id. Those in `draftedIds` take the place of what was stored while they ran. */
  insert(rows: readonly TraceRow[], usage: readonly Usage[], draftedIds: readonly number[]): Promise<void> {
    return this.#database.transaction(async (tables) => {
      const writes = new TraceWrites(tables, this.#dialect);
      await writes.removeDrafts(draftedIds);
      await writes.removeInterrupted(draftedIds);
      await writes.add(rows, usage);
    });
  }

  /** Newest first. */
  async find(query: TermQuery): Promise<TraceListItem[]> {
    const rows = await this.#database.run(async (tables) => {
      const ids = await this.#dialect.index.find(tables, query);
      return tables.trace.findMany({ where: { id: { in: ids } }, omit: { detail: true }, orderBy: { id: "desc" } });
    });
    return rows.map(itemOf);
  }

  async get(id: number): Promise<StoredTrace | undefined> {
    const row = await this.#database.run(({ trace }) => trace.findUnique({ where: { id } }));
    return row ? { item: itemOf(row), detail: parseJson(row.detail) } : undefined;
  }

  async highestId(): Promise<number> {
    const [row] = await this.#database.run(
      (tables) => tables.$queryRaw<{ id: bigint | null }[]>`
        SELECT max(id) AS id FROM (SELECT max("id") AS id FROM "Trace" UNION SELECT max("traceId") FROM "TraceDraft") AS ids`,
    );
    return Number(row?.id ?? 0);
  }

  async lastStartBefore(time: number): Promise<number | undefined> {
    const { _max } = await this.#database.run(({ trace }) =>
      trace.aggregate({ where: { startedAt: { lt: time } }, _max: { startedAt: true } }),
    );
    return _max.startedAt === null ? undefined : Number(_max.startedAt);
  }

  /** By person. */
  async totals(): Promise<Map<string, TraceAmount>> {
    const rows = await this.#database.run(({ traceTotal }) => traceTotal.findMany());
    return new Map(rows.map(({ userId, traces, bytes }) => [userId, { traces: Number(traces), bytes: Number(bytes) }]));
  }

  /** The traces that started before a time, a step at a time. */
  startedBefore(time: number): AsyncGenerator<TraceSize[]> {
    return this.#steps(
      (last) => `"startedAt" < ${BigInt(time)} AND ("startedAt", "id") > (${last.startedAt}, ${last.id})
        ORDER BY "startedAt", "id"`,
    );
  }

  /** One person's traces, oldest first, a step at a time. */
  oldestOf(userId: string): AsyncGenerator<TraceSize[]> {
    return this.#steps((last) => `"userId" = $1 AND "id" > ${last.id} ORDER BY "id"`, userId);
  }

  delete(ids: readonly number[]): Promise<void> {
    return this.#database.transaction((tables) => new TraceWrites(tables, this.#dialect).remove(ids));
  }

  usage(filter: { userId?: string; scopeId: string; fromHour: number }): Promise<Usage[]> {
    const { fromHour, ...where } = filter;
    return this.#database.run(({ usage }) => usage.findMany({ where: { ...where, hour: { gte: fromHour } } }));
  }

  async deleteUsage(beforeHour: number): Promise<void> {
    await this.#database.run(({ usage }) => usage.deleteMany({ where: { hour: { lt: beforeHour } } }));
  }

  async *#steps(
    after: (last: Pick<TraceSize, "id" | "startedAt">) => string,
    ...parameters: string[]
  ): AsyncGenerator<TraceSize[]> {
    for (let last = { id: -1, startedAt: -1 }; ;) {
      const query = `SELECT "id", "userId", "startedAt", "bytes" FROM "Trace"
        WHERE ${after(last)} LIMIT ${STEP_TRACES}`;
      const rows = await this.#database.run((tables) =>
        tables.$queryRawUnsafe<{ id: bigint; userId: string; startedAt: bigint; bytes: number }[]>(
          query,
          ...parameters,
        ),
      );
      const step = rows.map(({ id, userId, startedAt, bytes }) => ({
        id: Number(id),
        userId,
        startedAt: Number(startedAt),
        bytes: Number(bytes),
      }));
      if (step.length === 0) return;
      last = step.at(-1) as TraceSize;
      yield step;
    }
  }
}
