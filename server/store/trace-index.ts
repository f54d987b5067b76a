import type { Database, Tables } from "./database.ts";

/** The length of the word starts that SQLite indexes. */
export const WORD_START_CHARS = 3;
/** How many of the newest traces are read one by one before the index is asked: a few milliseconds' worth. */
export const READ_FIRST_TRACES = 10_000;

/** Every group must match, and a group matches when any of its terms does. Terms have only letters, digits and `§`. */
export interface TermQuery {
  groups: string[][];
  /** The start of a word that must occur too. */
  prefix?: string;
  /** Only traces with a smaller id. */
  before: number;
  limit: number;
}

export interface IndexedTrace {
  id: number;
  /** Words and filter terms, with one space between them. */
  terms: string;
}

/** The inverted index behind the filters of the trace list. Prisma cannot describe it. */
export interface TraceIndex {
  add(tables: Tables, traces: readonly IndexedTrace[]): Promise<unknown>;
  /** The ids of the newest matches. */
  find(tables: Tables, query: TermQuery): Promise<bigint[]>;
}

type Found = { rowid: bigint }[];
const idsOf = (rows: Found): bigint[] => rows.map(({ rowid }) => rowid);

function fts5Query(groups: string[][], prefix?: string): string {
  const all = groups.map((terms) => `("${terms.join('" OR "')}")`);
  return (prefix ? [...all, `"${prefix}"*`] : all).join(" AND ");
}

const sqlite: TraceIndex = {
  add(tables, traces) {
    const pairs = JSON.stringify(traces.map(({ id, terms }) => [id, terms]));
    return tables.$executeRaw`INSERT INTO "TraceTerms" (rowid, terms) SELECT value ->> 0, value ->> 1 FROM json_each(${pairs})`;
  },
  // FTS5 streams whole words and indexed starts, newest first. For a longer start it first merges every occurrence,
  // which is slow just when the start is common, and then the newest traces with its first letters fill the page.
  // Without the casts, Prisma's parameters are no integers to FTS5, which then reads up to a bound instead of seeking.
  async find(tables, { groups, prefix = "", before, limit }) {
    const newest = async (match: string, below: bigint, count: number, skip = 0): Promise<bigint[]> =>
      idsOf(
        await tables.$queryRaw`SELECT rowid FROM "TraceTerms" WHERE "TraceTerms" MATCH ${match}
          AND rowid < CAST(${below} AS INTEGER) ORDER BY rowid DESC LIMIT ${count} OFFSET ${skip}`,
      );
    const start = [...prefix].slice(0, WORD_START_CHARS).join("");
    const candidates = fts5Query(groups, start);
    if (start === prefix) return newest(candidates, BigInt(before), limit);
    const [oldestRead] = await newest(candidates, BigInt(before), 1, READ_FIRST_TRACES - 1);
    const found = idsOf(
      await tables.$queryRaw`SELECT rowid FROM "TraceTerms" WHERE "TraceTerms" MATCH ${candidates}
        AND rowid < CAST(${BigInt(before)} AS INTEGER) AND rowid >= CAST(${oldestRead ?? 0n} AS INTEGER)
        AND instr(' ' || terms, ${` ${prefix}`}) ORDER BY rowid DESC LIMIT ${limit}`,
    );
    if (found.length === limit || oldestRead === undefined) return found;
    return [...found, ...(await newest(fts5Query(groups, prefix), oldestRead, limit - found.length))];
  },
};

const postgresql: TraceIndex = {
  add: (tables, traces) => tables.$executeRaw`
    INSERT INTO "TraceTerms" SELECT id, array_to_tsvector(string_to_array(words, ' '))
    FROM unnest(${traces.map(({ id }) => String(id))}::BIGINT[], ${traces.map(({ terms }) => terms)}::TEXT[]) AS batch (id, words)`,
  // GIN has no order, so it reads every match. That is slow just when matches are common, and then the newest will do.
  async find(tables, { groups, prefix, before, limit }) {
    const all = groups.map((terms) => `('${terms.join("' | '")}')`);
    const match = (prefix ? [...all, `'${prefix}':*`] : all).join(" & ");
    const found: Found = await tables.$queryRaw`SELECT rowid FROM (
        SELECT * FROM "TraceTerms" WHERE rowid < ${BigInt(before)} ORDER BY rowid DESC LIMIT ${READ_FIRST_TRACES}
      ) AS newest WHERE "terms" @@ ${match}::TSQUERY ORDER BY rowid DESC LIMIT ${limit}`;
    if (found.length === limit) return idsOf(found);
    return idsOf(
      await tables.$queryRaw`SELECT rowid FROM "TraceTerms" WHERE "terms" @@ ${match}::TSQUERY
        AND rowid < ${BigInt(before)} ORDER BY rowid + 0 DESC LIMIT ${limit}`,
    );
  },
};

export const TRACE_INDEXES: Record<Database["provider"], TraceIndex> = { sqlite, postgresql };
