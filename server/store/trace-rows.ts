import type { TraceDetail, TraceListItem, Usage } from "../model/traces.ts";
import type { Database } from "./database.ts";

const DELETE_STEP_TRACES = 1000;

export interface TraceRow {
  item: TraceListItem;
  /** Words and filter terms, with spaces between them. */
  terms: string;
  detailJson: string;
}

/** Every group must match, and a group matches when any of its terms does. */
export interface TermQuery {
  groups: string[][];
  /** The start of a word that must occur too. */
  prefix?: string;
  before?: number;
  limit: number;
}

/** Traces are written in raw SQL, each batch as one parameter: a Prisma row apiece would cost more than the call did. */
export class TraceRows {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** `rows` are in order of id. */
  async insert(rows: readonly TraceRow[], usage: readonly Usage[]): Promise<void> {
    const payloadId = BigInt(rows.at(-1)?.item.id ?? 0);
    // JSON holds no raw line break, so one detail can be read without parsing the others.
    const details = rows.map(({ detailJson }) => detailJson).join("\n");
    const items = JSON.stringify(rows.map(({ item }) => item));
    const terms = JSON.stringify(Object.fromEntries(rows.map(({ item, terms }) => [`t${item.id}`, terms])));
    const bytes = Buffer.byteLength(details) + items.length + terms.length;
    await this.#database.transaction(async (tables) => {
      await tables.$executeRaw`INSERT INTO "TracePayload" VALUES (${payloadId}, ${bytes}, ${details})`;
      await tables.$executeRaw`INSERT INTO "Trace" SELECT value ->> 'id', value, ${payloadId}, key FROM json_each(${items})`;
      await tables.$executeRaw`
        INSERT INTO "TraceTerms" (rowid, terms) SELECT CAST(substr(key, 2) AS INTEGER), value FROM json_each(${terms})`;
      await tables.$executeRaw`
        INSERT INTO "Usage" ("hour", "userId", "scopeId", "server", "tool", "calls", "errors", "totalMs", "keptOutChars")
        SELECT value ->> 'hour', value ->> 'userId', value ->> 'scopeId', value ->> 'server', value ->> 'tool',
          value ->> 'calls', value ->> 'errors', value ->> 'totalMs', value ->> 'keptOutChars'
        FROM json_each(${JSON.stringify(usage)}) WHERE true
        ON CONFLICT DO UPDATE SET "calls" = "calls" + excluded."calls", "errors" = "errors" + excluded."errors",
          "totalMs" = "totalMs" + excluded."totalMs", "keptOutChars" = "keptOutChars" + excluded."keptOutChars"`;
    });
  }

  /** Newest first. */
  async find({ groups, prefix, before = Number.MAX_SAFE_INTEGER, limit }: TermQuery): Promise<TraceListItem[]> {
    const quote = (term: string): string => `"${term.replaceAll('"', '""')}"`;
    const match = [
      ...groups.map((terms) => `(${terms.map(quote).join(" OR ")})`),
      ...(prefix ? [`${quote(prefix)}*`] : []),
    ].join(" AND ");
    const rows = await this.#database.run(
      (tables) => tables.$queryRaw<{ item: string }[]>`
        SELECT "item" FROM "Trace" WHERE "id" IN (
          SELECT rowid FROM "TraceTerms" WHERE "TraceTerms" MATCH ${match} AND rowid < ${BigInt(before)} ORDER BY rowid DESC LIMIT ${limit}
        ) ORDER BY "id" DESC`,
    );
    return rows.map(({ item }) => JSON.parse(item) as TraceListItem);
  }

  get(id: number): Promise<{ item: TraceListItem; detail: TraceDetail } | undefined> {
    return this.#database.run(async ({ trace, tracePayload }) => {
      const row = await trace.findUnique({ where: { id } });
      const payload = row && (await tracePayload.findUnique({ where: { id: row.payloadId } }));
      const detailJson = row && payload?.details.split("\n", row.slot + 1)[row.slot];
      return row && detailJson
        ? { item: JSON.parse(row.item) as TraceListItem, detail: JSON.parse(detailJson) as TraceDetail }
        : undefined;
    });
  }

  async existing(ids: readonly number[]): Promise<Set<number>> {
    const rows = await this.#database.run(({ trace }) =>
      trace.findMany({ where: { id: { in: [...ids] } }, select: { id: true } }),
    );
    return new Set(rows.map(({ id }) => Number(id)));
  }

  async highestId(): Promise<number> {
    const [row] = await this.#database.run(
      (tables) => tables.$queryRaw<{ id: bigint | null }[]>`SELECT max("id") AS id FROM "Trace"`,
    );
    return Number(row?.id ?? 0);
  }

  async totals(): Promise<{ traces: number; bytes: number }> {
    return this.#database.run(async ({ trace, tracePayload }) => ({
      traces: await trace.count(),
      bytes: (await tracePayload.aggregate({ _sum: { bytes: true } }))._sum.bytes ?? 0,
    }));
  }

  /** The highest id that must go for the rest to fit in `maxBytes`, or 0. */
  async overflowId(maxBytes: number): Promise<number> {
    const [row] = await this.#database.run(
      (tables) => tables.$queryRaw<{ id: bigint }[]>`
        SELECT "id" FROM (SELECT "id", sum("bytes") OVER (ORDER BY "id" DESC) AS total FROM "TracePayload") AS sizes
        WHERE total > ${maxBytes} ORDER BY "id" DESC LIMIT 1`,
    );
    return Number(row?.id ?? 0);
  }

  /** Deletes some of the traces up to an id, few enough not to hold up a call. True when more remain. */
  deleteSome(upToId: number): Promise<boolean> {
    return this.#database.transaction(async (tables) => {
      const where = { id: { lte: upToId } };
      const next = await tables.trace.findFirst({
        where,
        orderBy: { id: "asc" },
        skip: DELETE_STEP_TRACES,
        select: { id: true },
      });
      const last = next?.id ?? BigInt(upToId);
      await tables.$executeRaw`DELETE FROM "TraceTerms" WHERE rowid IN (SELECT "id" FROM "Trace" WHERE "id" <= ${last})`;
      await tables.trace.deleteMany({ where: { id: { lte: last } } });
      await tables.tracePayload.deleteMany({ where: { id: { lte: last } } });
      return next !== null;
    });
  }

  usage(filter: { userId?: string; scopeId: string; fromHour: number }): Promise<Usage[]> {
    const { fromHour, ...where } = filter;
    return this.#database.run(({ usage }) => usage.findMany({ where: { ...where, hour: { gte: fromHour } } }));
  }

  async deleteUsage(beforeHour: number): Promise<void> {
    await this.#database.run(({ usage }) => usage.deleteMany({ where: { hour: { lt: beforeHour } } }));
  }
}
