import type Sqlite from "better-sqlite3";
import type { Prisma } from "./generated/client.ts";

export type Tables = Prisma.TransactionClient;

/** On SQLite, a statement of the driver's own, prepared once. It runs as part of the transaction of these tables. */
export function prepared(tables: Tables, sql: string): Sqlite.Statement {
  return (tables as unknown as { $prepare(sql: string): Sqlite.Statement }).$prepare(sql);
}

/**
 * The only way to a Prisma client, on either database. Work must not nest. What start-up and a call need is written in
 * plain SQL, with `$1` or a template for parameters, so that on SQLite they do not wait for Prisma to load.
 */
export interface Database {
  readonly provider: "sqlite" | "postgresql";
  /** True while traces wait to be moved out of the tables of an earlier version. */
  readonly hasOldTraces: boolean;
  run<T>(work: (tables: Tables) => Promise<T>): Promise<T>;
  /** PostgreSQL gives it `maxMs` to finish. */
  transaction<T>(work: (tables: Tables) => Promise<T>, options?: { maxMs?: number }): Promise<T>;
  close(): Promise<void>;
}

/** Chooses the cipher, given a value that the database was encrypted with, if it is not new. It throws before anything is changed. */
export type Unlock = (sealedSample: string | undefined) => void;

/** The class of PostgreSQL's advisory locks in which each process holds its own number for as long as it lives. */
export const PROCESS_LOCKS = 2;

export const SAMPLE_QUERY = `SELECT "value" FROM "Document" WHERE "kind" = 'installation'`;
