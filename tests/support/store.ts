import { mkdirSync } from "node:fs";
import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import type { StoreSettings } from "../../server/store/cipher-choice.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "./fresh.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "./postgresql.ts";

/** A real database, by default SQLite in a scratch home. It is closed when the Vitest test ends. */
export async function freshStore({ home = freshScratch().toolyardHome, ...settings }: Partial<StoreSettings> = {}) {
  mkdirSync(home, { recursive: true });
  const store = await Store.open({ home, ...settings });
  onTestFinished(() => store.close());
  return Object.assign(store, { home });
}

/** Defines the same tests for SQLite and for PostgreSQL. */
export function onBothDatabases(define: (open: () => ReturnType<typeof freshStore>) => void) {
  describe("on SQLite", () => define(() => freshStore()));
  describe.skipIf(!hasPostgresql)("on PostgreSQL", () => {
    let postgresql: TestPostgresql;
    beforeAll(async () => void (postgresql = await startPostgresql()));
    afterAll(() => postgresql.remove());
    define(async () => freshStore({ databaseUrl: await postgresql.createDatabase(), secret: TEST_SECRET }));
  });
}
