import type { Usage } from "../model/traces.ts";
import type { Database, Tables } from "./database.ts";
import { postgresqlTraceIndex } from "./trace-index-postgresql.ts";
import { sqliteTraceIndex } from "./trace-index-sqlite.ts";
import type { TraceIndex } from "./trace-index.ts";

/** The SQL of traces that differs by database. It is raw, and takes a batch at once: a Prisma row for each would cost more than the call did. */
export interface TraceDialect {
  index: TraceIndex;
  /** `itemsJson` is a list of list items, whose places in it are their slots in the payload. */
  insertItems(tables: Tables, payloadId: bigint, items: readonly { id: number }[], itemsJson: string): Promise<unknown>;
  addUsage(tables: Tables, usage: readonly Usage[]): Promise<unknown>;
}

const USAGE_KEY = ["userId", "scopeId", "hour", "server", "tool"];
const USAGE_SUMS = ["calls", "errors", "totalMs", "keptOutChars"];
const columns = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");
const usageUpsert = (
  select: string,
): string => `INSERT INTO "Usage" (${columns([...USAGE_KEY, ...USAGE_SUMS])}) ${select}
  ON CONFLICT (${columns(USAGE_KEY)}) DO UPDATE SET ${USAGE_SUMS.map((sum) => `"${sum}" = "Usage"."${sum}" + excluded."${sum}"`).join(", ")}`;

const sqlite: TraceDialect = {
  index: sqliteTraceIndex,
  insertItems: (tables, payloadId, _items, itemsJson) =>
    tables.$executeRaw`INSERT INTO "Trace" SELECT value ->> 'id', value, ${payloadId}, key FROM json_each(${itemsJson})`,
  addUsage(tables, usage) {
    const fields = [...USAGE_KEY, ...USAGE_SUMS].map((name) => `value ->> '${name}'`).join(", ");
    return tables.$executeRawUnsafe(
      usageUpsert(`SELECT ${fields} FROM json_each(?) WHERE true`),
      JSON.stringify(usage),
    );
  },
};

const postgresql: TraceDialect = {
  index: postgresqlTraceIndex,
  // Not through PostgreSQL's JSON functions, which refuse an escaped NUL.
  insertItems: (tables, payloadId, items) => tables.$executeRaw`
    INSERT INTO "Trace" SELECT id, item, ${payloadId}, place - 1
    FROM unnest(${items.map(({ id }) => String(id))}::BIGINT[], ${items.map((item) => JSON.stringify(item))}::TEXT[]) WITH ORDINALITY AS batch (id, item, place)`,
  addUsage(tables, usage) {
    const json = JSON.stringify(usage, (_, value: unknown) =>
      typeof value === "string" ? value.toWellFormed().replaceAll("\0", "\uFFFD") : value,
    );
    // One order for all replicas, so that two of them cannot wait for each other's rows.
    const select = `SELECT ${columns(USAGE_KEY)}, ${USAGE_SUMS.map((sum) => `sum("${sum}")`).join(", ")}
      FROM json_populate_recordset(NULL::"Usage", $1::JSON) GROUP BY ${columns(USAGE_KEY)} ORDER BY ${columns(USAGE_KEY)}`;
    return tables.$executeRawUnsafe(usageUpsert(select), json);
  },
};

export const TRACE_DIALECTS: Record<Database["provider"], TraceDialect> = { sqlite, postgresql };
