import { PrismaBetterSqlite3 } from "@prisma/adapter-better-sqlite3";
import pLimit from "p-limit";
import { type Prisma, PrismaClient } from "./generated/client.ts";

export type Tables = Prisma.TransactionClient;

const TRANSACTION_MAX_MS = 120_000;

/**
 * The only way to the Prisma client. The adapter has one connection, so a plain write made during someone else's
 * transaction would join it and vanish on its rollback. Here all work takes turns; work must not nest.
 */
export class Database {
  readonly #client: PrismaClient;
  readonly #inTurn = pLimit(1);

  private constructor(client: PrismaClient) {
    this.#client = client;
  }

  static async open(file: string): Promise<Database> {
    const client = new PrismaClient({ adapter: new PrismaBetterSqlite3({ url: file }) });
    // In WAL mode the default acknowledges a commit before it is on disk.
    await client.$executeRaw`PRAGMA synchronous = FULL`;
    return new Database(client);
  }

  run<T>(work: (tables: Tables) => Promise<T>): Promise<T> {
    return this.#inTurn(() => work(this.#client));
  }

  transaction<T>(work: (tables: Tables) => Promise<T>): Promise<T> {
    return this.#inTurn(() => this.#client.$transaction(work, { timeout: TRANSACTION_MAX_MS }));
  }

  close(): Promise<void> {
    return this.#inTurn(() => this.#client.$disconnect());
  }
}
