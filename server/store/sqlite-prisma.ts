import { PrismaBetterSqlite3 } from "@prisma/adapter-better-sqlite3";
import type { Transaction } from "@prisma/driver-adapter-utils";
import type Sqlite from "better-sqlite3";
import { PrismaClient } from "./generated/client.ts";

/** A Prisma client on a connection that is already open, so that its queries are part of any open transaction. */
export async function prismaOn(driver: Sqlite.Database): Promise<PrismaClient> {
  const factory = new PrismaBetterSqlite3({ url: ":memory:" });
  // The adapter can only open a connection of its own, which is swapped for ours.
  const connection = await factory.connect();
  await connection.dispose();
  Object.assign(connection, { client: driver });
  // Prisma starts a transaction for a nested write. Unlike BEGIN, a savepoint may lie inside another.
  connection.startTransaction = async (): Promise<Transaction> => {
    driver.exec("SAVEPOINT prisma");
    return Object.assign(Object.create(connection) as Transaction, {
      options: { usePhantomQuery: true },
      commit: async () => void driver.exec("RELEASE prisma"),
      rollback: async () => void (driver.inTransaction && driver.exec("ROLLBACK TO prisma; RELEASE prisma")),
    });
  };
  return new PrismaClient({ adapter: Object.assign(factory, { connect: async () => connection }) });
}
