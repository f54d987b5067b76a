import type Sqlite from "better-sqlite3";
import type { Tables } from "./database.ts";

type Row = Record<string, unknown>;
type Models = Record<string, Record<string, (query: unknown) => Promise<unknown>>>;

/**
 * Prisma's interface over one connection. Plain SQL goes straight to the driver, and Prisma is loaded when a model is
 * first used. Loading it takes longer than the rest of opening the store, and its raw queries turn their parameters
 * into JSON and back, which for a batch of traces takes as long as storing it.
 */
export function sqliteTables(driver: Sqlite.Database): Tables {
  const statements = new Map<string, Sqlite.Statement>();
  const $prepare = (sql: string): Sqlite.Statement =>
    statements.get(sql) ?? (statements.set(sql, driver.prepare(sql)).get(sql) as Sqlite.Statement);
  const numbered = (args: unknown[]): Row => Object.fromEntries(args.map((arg, at) => [at + 1, asStored(arg)]));
  const plain: Row = {
    $prepare,
    $queryRaw: async (strings: string[], ...args: unknown[]) => rowsOf($prepare(strings.join("?")), args.map(asStored)),
    $executeRaw: async (strings: string[], ...args: unknown[]) =>
      $prepare(strings.join("?")).run(args.map(asStored)).changes,
    $queryRawUnsafe: async (sql: string, ...args: unknown[]) => rowsOf(driver.prepare(sql), numbered(args)),
    $executeRawUnsafe: async (sql: string, ...args: unknown[]) => driver.prepare(sql).run(numbered(args)).changes,
  };

  let models: Promise<Models> | undefined;
  const ask = async (model: string, operation: string, query: unknown): Promise<unknown> => {
    models ??= import("./sqlite-prisma.ts").then(
      ({ prismaOn }) => prismaOn(driver) as Promise<unknown> as Promise<Models>,
    );
    return (await models)[model]?.[operation]?.(query);
  };
  const modelOf = (model: string): object =>
    new Proxy({}, { get: (_, operation: string) => (query: unknown) => ask(model, operation, query) });
  return new Proxy(plain, { get: (_, name: string) => plain[name] ?? modelOf(name) }) as unknown as Tables;
}

/** Prisma's spelling of a time, by which stored times are compared. */
function asStored(value: unknown): unknown {
  return value instanceof Date ? value.toISOString().replace("Z", "+00:00") : value;
}

/** With the times and booleans that Prisma would give. */
function rowsOf(statement: Sqlite.Statement, args: unknown): Row[] {
  const rows = statement.all(args) as Row[];
  for (const { name, type } of statement.columns()) {
    if (type === "BOOLEAN") for (const row of rows) row[name] = Boolean(row[name]);
    if (type === "DATETIME") for (const row of rows) row[name] &&= new Date(row[name] as string);
  }
  return rows;
}
