import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { messageOf, ToolyardError } from "../model/errors.ts";
import { type Database, SAMPLE_QUERY, TRANSACTION_MAX_MS, type Unlock } from "./database.ts";
import { explainFailure } from "./failures.ts";
import { PrismaClient } from "./generated-postgresql/client.ts";
import type { PrismaClient as SameModels } from "./generated/client.ts";
import { pendingMigrations, readMigrations } from "./migrations.ts";

const CONNECT_MAX_MS = 5000;

/** Its own pool for each use, so that holders of locks can never take all the connections that their work needs. */
export function createPool(url: string, max: number): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    max,
    connectionTimeoutMillis: CONNECT_MAX_MS,
    keepAlive: true,
    application_name: "toolyard",
  });
  // A lost connection is reported to whoever next uses it. Unheard, these events would end the process.
  return pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
}

export async function openPostgresql(url: string, unlock: Unlock): Promise<Database> {
  const pool = createPool(url, 10);
  await migrate(pool, url, unlock).catch(async (error: unknown) => (await pool.end(), Promise.reject(error)));
  const client = new PrismaClient({
    adapter: new PrismaPg(pool, { disposeExternalPool: true }),
  }) as unknown as SameModels;
  return {
    provider: "postgresql",
    run: (work) => work(client).catch(explainFailure),
    transaction(work, { snapshot, maxMs = TRANSACTION_MAX_MS } = {}) {
      const isolationLevel = snapshot ? ("RepeatableRead" as "Serializable") : undefined;
      return client
        .$transaction(work, { timeout: maxMs, maxWait: CONNECT_MAX_MS, isolationLevel })
        .catch(explainFailure);
    },
    close: () => client.$disconnect(),
  };
}

/** Replicas that start together take turns here, so each script runs once. */
async function migrate(pool: pg.Pool, url: string, unlock: Unlock): Promise<void> {
  const { host, pathname } = new URL(url);
  const name = `The database at ${host}${pathname}`;
  const client = await pool.connect().catch((error: unknown) => {
    throw new ToolyardError(
      "server_down",
      `${name} cannot be opened: ${messageOf(error) || "no connection"}. Check TOOLYARD_DATABASE_URL.`,
    );
  });
  try {
    await client.query(`BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('migrations', 0));
      CREATE TABLE IF NOT EXISTS "Migration" ("number" SERIAL PRIMARY KEY, "appliedAt" TIMESTAMPTZ NOT NULL DEFAULT now())`);
    const applied = (await client.query(`SELECT FROM "Migration"`)).rowCount ?? 0;
    const pending = pendingMigrations(readMigrations("postgresql"), applied, name);
    unlock(applied === 0 ? undefined : (await client.query<{ value: string }>(SAMPLE_QUERY)).rows[0]?.value);
    for (const script of pending) await client.query(`${script};\nINSERT INTO "Migration" DEFAULT VALUES`);
    await client.query("COMMIT");
  } finally {
    // Closing the connection rolls back whatever did not commit.
    client.release(true);
  }
}
