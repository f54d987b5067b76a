import type { Prisma } from "./generated/client.ts";

export type Tables = Prisma.TransactionClient;

export const TRANSACTION_MAX_MS = 120_000;

/** The only way to a Prisma client, on either database. Work must not nest. */
export interface Database {
  readonly provider: "sqlite" | "postgresql";
  run<T>(work: (tables: Tables) => Promise<T>): Promise<T>;
  transaction<T>(work: (tables: Tables) => Promise<T>, options?: { snapshot?: boolean; maxMs?: number }): Promise<T>;
  close(): Promise<void>;
}

/** Chooses the cipher, given a value that the database was encrypted with, if it is not new. It throws before anything is changed. */
export type Unlock = (sealedSample: string | undefined) => void;

export const SAMPLE_QUERY = `SELECT "value" FROM "Document" WHERE "kind" = 'installation'`;
