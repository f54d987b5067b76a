import type { Usage } from "../domain/traces.ts";
import { type Database, prepared, PROCESS_LOCKS, type Tables } from "./database.ts";
import { quoted } from "./plain-sql.ts";
import { INTO_TRACE, insertIntoSqlite, TRACE_COLUMNS, type TraceRow, valuesOf } from "./trace-columns.ts";
import { postgresqlTraceIndex } from "./trace-index-postgresql.ts";
import { sqliteTraceIndex } from "./trace-index-sqlite.ts";
import type { TraceIndex } from "./trace-index.ts";

interface DraftRow {
  traceId: number;
  part: number;
  process: number;
  json: string;
}

/** The SQL of traces that differs by database. It is raw: a Prisma row for each trace would cost more than the call did. */
export interface TraceDialect {
  index: TraceIndex;
  /** Resolves to the rows that were new. */
  insert(tables: Tables, rows: readonly TraceRow[]): Promise<TraceRow[]>;
  addUsage(tables: Tables, usage: readonly Usage[]): Promise<unknown>;
  putDrafts(tables: Tables, rows: readonly DraftRow[]): Promise<unknown>;
  /** True when that process is gone. It then stays so, and no other gets a yes, until the transaction ends. */
  claimDrafts(tables: Tables, process: number): Promise<boolean>;
}

/** PostgreSQL refuses NUL and half a surrogate pair. */
const storable = (text: string): string => text.toWellFormed().replaceAll("\0", "\uFFFD");

const USAGE_KEY = ["userId", "scopeId", "hour", "server", "tool"];
const USAGE_SUMS = ["calls", "errors", "totalMs", "keptOutChars"];
const usageUpsert = (
  select: string,
): string => `INSERT INTO "Usage" (${quoted([...USAGE_KEY, ...USAGE_SUMS])}) ${select}
  ON CONFLICT (${quoted(USAGE_KEY)}) DO UPDATE SET ${USAGE_SUMS.map((sum) => `"${sum}" = "Usage"."${sum}" + excluded."${sum}"`).join(", ")}`;

const sqlite: TraceDialect = {
  index: sqliteTraceIndex,
  insert: async (tables, rows) => insertIntoSqlite(tables, rows),
  async putDrafts(tables, rows) {
    const put = prepared(tables, `REPLACE INTO "TraceDraft" VALUES (:traceId, :part, :process, :json)`);
    for (const row of rows) put.run(row);
  },
  // One process at a time opens the file.
  claimDrafts: async () => true,
  async addUsage(tables, usage) {
    const fields = [...USAGE_KEY, ...USAGE_SUMS].map((name) => `:${name}`).join(", ");
    const add = prepared(tables, usageUpsert(`VALUES (${fields})`));
    for (const row of usage) add.run(row);
  },
};

const postgresql: TraceDialect = {
  index: postgresqlTraceIndex,
  async insert(tables, rows) {
    const values = rows.map(valuesOf);
    const lists = TRACE_COLUMNS.map((_, at) => values.map((row) => (row[at] === null ? null : storable(`${row[at]}`))));
    const parameters = TRACE_COLUMNS.map(([, type], at) => `$${at + 1}::${type}[]`).join(", ");
    const added = await tables.$queryRawUnsafe<{ id: bigint }[]>(
      `INSERT ${INTO_TRACE} SELECT * FROM unnest(${parameters}) ON CONFLICT DO NOTHING RETURNING "id"`,
      ...lists,
    );
    const ids = new Set(added.map(({ id }) => Number(id)));
    return rows.filter(({ item }) => ids.delete(item.id));
  },
  putDrafts(tables, rows) {
    const list = (name: keyof DraftRow): string[] => rows.map((row) => String(row[name]));
    return tables.$executeRaw`INSERT INTO "TraceDraft" SELECT * FROM
      unnest(${list("traceId")}::BIGINT[], ${list("part")}::INT[], ${list("process")}::INT[], ${list("json")}::TEXT[])
      ON CONFLICT ("part", "traceId") DO UPDATE SET "json" = excluded."json"`;
  },
  async claimDrafts(tables, process) {
    const [row] = await tables.$queryRaw<{ taken: boolean }[]>`
      SELECT pg_try_advisory_xact_lock(${PROCESS_LOCKS}::INT, ${process}::INT) AS taken`;
    return row?.taken === true;
  },
  addUsage(tables, usage) {
    const json = JSON.stringify(usage, (_, value: unknown) => (typeof value === "string" ? storable(value) : value));
    // One order for all replicas, so that two of them cannot wait for each other's rows.
    const select = `SELECT ${quoted(USAGE_KEY)}, ${USAGE_SUMS.map((sum) => `sum("${sum}")`).join(", ")}
      FROM json_populate_recordset(NULL::"Usage", $1::JSON) GROUP BY ${quoted(USAGE_KEY)} ORDER BY ${quoted(USAGE_KEY)}`;
    return tables.$executeRawUnsafe(usageUpsert(select), json);
  },
};

export const TRACE_DIALECTS: Record<Database["provider"], TraceDialect> = { sqlite, postgresql };
