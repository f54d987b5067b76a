import type { TraceDetail, TraceSummary, Usage } from "../domain/traces.ts";
import type { Tables } from "./database.ts";
import type { TraceRow } from "./trace-columns.ts";
import type { TraceDialect } from "./trace-dialects.ts";
import { describeTrace } from "./trace-terms.ts";

/** A row's short columns and its index entries. */
const ROW_BYTES = 250;

const sqlList = (ids: readonly number[]): string => `(${ids.map(BigInt).join(", ")})`;

export function traceRow(summary: TraceSummary, detail: TraceDetail, detailJson = JSON.stringify(detail)): TraceRow {
  const { item, terms } = describeTrace(summary, detail);
  const bytes = ROW_BYTES + Buffer.byteLength(detailJson) + terms.length + (item.preview?.length ?? 0);
  return { item, terms, detailJson, bytes };
}

/** Changes traces within one transaction, and keeps their index and their totals in step. */
export class TraceWrites {
  readonly #tables: Tables;
  readonly #dialect: TraceDialect;

  constructor(tables: Tables, dialect: TraceDialect) {
    this.#tables = tables;
    this.#dialect = dialect;
  }

  /** A write that is tried again may have been committed before its answer was lost, and then changes nothing. */
  async add(rows: readonly TraceRow[], usage: readonly Usage[] = []): Promise<void> {
    const added = await this.#dialect.insert(this.#tables, rows);
    if (added.length === 0 && rows.length > 0) return;
    const entries = added.map(({ item: { id, userId }, terms, bytes }) => ({ id, userId, terms, bytes }));
    await this.#dialect.index.add(this.#tables, entries);
    await this.#count(entries, 1);
    if (usage.length > 0) await this.#dialect.addUsage(this.#tables, usage);
  }

  async remove(ids: readonly number[]): Promise<void> {
    if (ids.length === 0) return;
    const removed = await this.#tables.$queryRawUnsafe<{ id: bigint; userId: string; bytes: bigint | number }[]>(
      `DELETE FROM "Trace" WHERE "id" IN ${sqlList(ids)} RETURNING "id", "userId", "bytes"`,
    );
    if (removed.length === 0) return;
    await this.#dialect.index.remove(
      this.#tables,
      removed.map(({ id }) => Number(id)).sort((a, b) => a - b),
    );
    await this.#count(removed, -1);
  }

  /** For traces that prove to be alive: a replica that loses its connection is taken for dead. */
  async removeInterrupted(ids: readonly number[]): Promise<void> {
    if (ids.length === 0) return;
    const rows = await this.#tables.$queryRawUnsafe<{ id: bigint }[]>(
      `SELECT "id" FROM "Trace" WHERE "id" IN ${sqlList(ids)} AND "outcome" = 'interrupted'`,
    );
    await this.remove(rows.map(({ id }) => Number(id)));
  }

  async removeDrafts(ids: readonly number[]): Promise<void> {
    if (ids.length === 0) return;
    await this.#tables.$executeRawUnsafe(`DELETE FROM "TraceDraft" WHERE "traceId" IN ${sqlList(ids)}`);
  }

  async #count(rows: readonly { userId: string; bytes: bigint | number }[], sign: 1 | -1): Promise<void> {
    const byPerson = Map.groupBy(rows, ({ userId }) => userId);
    // One order for all replicas, so that two of them cannot wait for each other's rows.
    for (const [userId, own] of [...byPerson].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const bytes = own.reduce((sum, row) => sum + Number(row.bytes), 0);
      await this.#tables.$executeRaw`
        INSERT INTO "TraceTotal" VALUES (${userId}, ${BigInt(sign * own.length)}, ${BigInt(sign * bytes)})
        ON CONFLICT ("userId") DO UPDATE
        SET "traces" = "TraceTotal"."traces" + excluded."traces", "bytes" = "TraceTotal"."bytes" + excluded."bytes"`;
    }
  }
}
