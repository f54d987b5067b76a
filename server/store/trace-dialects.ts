import type { Usage } from "../model/traces.ts";
import type { Database, Tables } from "./database.ts";

/** Every group must match, and a group matches when any of its terms does. */
export interface TermQuery {
  groups: string[][];
  /** The start of a word that must occur too. */
  prefix?: string;
  before?: number;
  limit: number;
}

export interface IndexedTrace {
  id: number;
  /** Words and filter terms, with spaces between them. */
  terms: string;
}

/** The SQL of traces that differs by database. It is raw, and takes a batch at once: a Prisma row for each would cost more than the call did. */
export interface TraceDialect {
  /** `itemsJson` is a list of list items, whose places in it are their slots in the payload. */
  insertItems(tables: Tables, payloadId: bigint, items: readonly { id: number }[], itemsJson: string): Promise<unknown>;
  insertTerms(tables: Tables, traces: readonly IndexedTrace[]): Promise<unknown>;
  addUsage(tables: Tables, usage: readonly Usage[]): Promise<unknown>;
  find(tables: Tables, query: TermQuery & { before: number }): Promise<{ item: string }[]>;
}

const USAGE_KEY = ["userId", "scopeId", "hour", "server", "tool"];
const USAGE_SUMS = ["calls", "errors", "totalMs", "keptOutChars"];
const columns = (names: string[]): string => names.map((name) => `"${name}"`).join(", ");
const usageUpsert = (
  select: string,
): string => `INSERT INTO "Usage" (${columns([...USAGE_KEY, ...USAGE_SUMS])}) ${select}
  ON CONFLICT (${columns(USAGE_KEY)}) DO UPDATE SET ${USAGE_SUMS.map((sum) => `"${sum}" = "Usage"."${sum}" + excluded."${sum}"`).join(", ")}`;

const sqlite: TraceDialect = {
  insertItems: (tables, payloadId, _items, itemsJson) =>
    tables.$executeRaw`INSERT INTO "Trace" SELECT value ->> 'id', value, ${payloadId}, key FROM json_each(${itemsJson})`,
  insertTerms(tables, traces) {
    const pairs = JSON.stringify(traces.map(({ id, terms }) => [id, terms]));
    return tables.$executeRaw`INSERT INTO "TraceTerms" (rowid, terms) SELECT value ->> 0, value ->> 1 FROM json_each(${pairs})`;
  },
  addUsage(tables, usage) {
    const fields = [...USAGE_KEY, ...USAGE_SUMS].map((name) => `value ->> '${name}'`).join(", ");
    return tables.$executeRawUnsafe(
      usageUpsert(`SELECT ${fields} FROM json_each(?) WHERE true`),
      JSON.stringify(usage),
    );
  },
  find(tables, { groups, prefix, before, limit }) {
    const quote = (term: string): string => `"${term.replaceAll('"', '""')}"`;
    const match = [
      ...groups.map((terms) => `(${terms.map(quote).join(" OR ")})`),
      ...(prefix ? [`${quote(prefix)}*`] : []),
    ].join(" AND ");
    return tables.$queryRaw`SELECT "item" FROM "Trace" WHERE "id" IN (
      SELECT rowid FROM "TraceTerms" WHERE "TraceTerms" MATCH ${match} AND rowid < ${BigInt(before)} ORDER BY rowid DESC LIMIT ${limit}
    ) ORDER BY "id" DESC`;
  },
};

/** The words that SQLite's tokenizer would find. PostgreSQL's own would keep paths and addresses whole. */
function wordsOf(text: string): string[] {
  return (
    text
      .normalize("NFD")
      .replace(/[\u0300-\u036f]/g, "")
      .toLowerCase()
      .match(/[§\p{L}\p{N}]{1,100}/gu) ?? []
  );
}

const postgresql: TraceDialect = {
  // Not through PostgreSQL's JSON functions, which refuse an escaped NUL.
  insertItems: (tables, payloadId, items) => tables.$executeRaw`
    INSERT INTO "Trace" SELECT id, item, ${payloadId}, place - 1
    FROM unnest(${items.map(({ id }) => String(id))}::BIGINT[], ${items.map((item) => JSON.stringify(item))}::TEXT[]) WITH ORDINALITY AS batch (id, item, place)`,
  insertTerms: (tables, traces) => tables.$executeRaw`
    INSERT INTO "TraceTerms" SELECT id, array_to_tsvector(string_to_array(words, ' '))
    FROM unnest(${traces.map(({ id }) => String(id))}::BIGINT[], ${traces.map(({ terms }) => wordsOf(terms).join(" "))}::TEXT[]) AS batch (id, words)`,
  addUsage(tables, usage) {
    const json = JSON.stringify(usage, (_, value: unknown) =>
      typeof value === "string" ? value.toWellFormed().replaceAll("\0", "\uFFFD") : value,
    );
    // One order for all replicas, so that two of them cannot wait for each other's rows.
    const select = `SELECT ${columns(USAGE_KEY)}, ${USAGE_SUMS.map((sum) => `sum("${sum}")`).join(", ")}
      FROM json_populate_recordset(NULL::"Usage", $1::JSON) GROUP BY ${columns(USAGE_KEY)} ORDER BY ${columns(USAGE_KEY)}`;
    return tables.$executeRawUnsafe(usageUpsert(select), json);
  },
  find(tables, { groups, prefix, before, limit }) {
    const quote = (term: string): string => `'${wordsOf(term)[0] ?? "§"}'`;
    const match = [
      ...groups.map((terms) => `(${terms.map(quote).join(" | ")})`),
      ...(prefix ? [`${quote(prefix)}:*`] : []),
    ].join(" & ");
    return tables.$queryRaw`SELECT "item" FROM "Trace" WHERE "id" IN (
      SELECT rowid FROM "TraceTerms" WHERE "terms" @@ ${match}::TSQUERY AND rowid < ${BigInt(before)} ORDER BY rowid DESC LIMIT ${limit}
    ) ORDER BY "id" DESC`;
  },
};

export const TRACE_DIALECTS: Record<Database["provider"], TraceDialect> = { sqlite, postgresql };
