import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { forgetRemovals } from "../../server/agents/sync/linked-file.ts";
import { backUp, restore } from "../../server/store/backup.ts";
import { Changes } from "../../server/store/changes.ts";
import { readMigrations } from "../../server/store/migrations.ts";
import { Replicas } from "../../server/store/replicas.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "../support/fresh.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";
import { freshStore } from "../support/store.ts";
import { tracesOn } from "../traces/kit.ts";

/** The first characters of the checksums of the migrations that people have run. */
const RELEASED = {
  sqlite: ["a0a78b3f3e7b", "0f30ed04528f", "b811bf0ab52a"],
  postgresql: ["94ad2df5839a", "5a617896c9e3", "f1253fbff0bb", "f5724d2aa1fa"],
};
const FIRST_ID = 1_798_000_000_000_000;
const COUNT = 1203;
const secret = TEST_SECRET;

/** Traces as they were stored when a batch shared one row. The first of the large batch had been deleted. */
function releasedDatabase(provider: keyof typeof RELEASED) {
  const scripts = readMigrations(provider).slice(0, RELEASED[provider].length);
  const batches = [[-1, 0, 1, 2], ...Array.from({ length: COUNT - 3 }, (_, at) => [at + 3])];
  const inserts = batches.flatMap((numbers) => {
    const payloadId = FIRST_ID + numbers.at(-1)!;
    const details = numbers.map((n) => {
      const failure = n === 1 ? { code: "tool_error", message: "quota" } : undefined;
      const args = { value: { word: `walrus${n}`, odd: "\0\ud800\n" }, chars: 9 };
      return JSON.stringify({ calls: [{ kind: "tool", name: "read", server: "shop", tool: "read", args, failure }] });
    });
    const traces = numbers.map((n, slot) => {
      const item = {
        id: FIRST_ID + n,
        kind: "script",
        userId: "one",
        scopeId: "one",
        client: "pi\0",
        tools: [],
        calls: 1,
      };
      const rest = { failedCalls: Number(n === 1), outcome: "ok", startedAt: FIRST_ID / 1000, durationMs: 1.5 };
      return `INSERT INTO "Trace" VALUES (${item.id}, '${JSON.stringify({ ...item, ...rest })}', ${payloadId}, ${slot})`;
    });
    return [
      `INSERT INTO "TracePayload" VALUES (${payloadId}, 500, '${details.join("\n")}')`,
      ...traces.slice(numbers[0] < 0 ? 1 : 0),
    ];
  });
  const event = `INSERT INTO "AuditEvent" ("at", "who", "via", "action", "detail", "refused")
    VALUES ('2026-12-01T10:20:30.400+00:00', 'Owner', 'browser', 'Something', '', true)`;
  return [...scripts.map(({ script }) => script), ...inserts, event].join(";\n");
}

function newHome() {
  const home = freshScratch().toolyardHome;
  mkdirSync(home);
  return home;
}

function writeReleasedFile(file: string) {
  new Sqlite(file).exec(`BEGIN; ${releasedDatabase("sqlite")}; PRAGMA user_version = 3; COMMIT`).close();
  return file;
}

async function expectWhole(settings: { home: string; databaseUrl?: string }) {
  const { store, traces, ids } = await tracesOn(await freshStore({ ...settings, secret }));
  expect((await traces.totals()).traces).toBe(COUNT);
  for (const n of [0, 2, COUNT - 1])
    expect(await traces.get(FIRST_ID + n)).toMatchObject({
      item: { durationMs: 1.5, tools: ["shop/read"] },
      detail: { calls: [{ args: { value: { word: `walrus${n}`, odd: "\0\ud800\n" } } }] },
    });
  expect(await ids({ text: "quota", server: "shop", tool: "read" })).toEqual([FIRST_ID + 1]);
  expect(await ids({ outcome: "ok", before: FIRST_ID + 3 })).toEqual([FIRST_ID + 2, FIRST_ID]);
  expect(await store.accounts.auditEvents({ limit: 5 })).toMatchObject([
    { at: new Date("2026-12-01T10:20:30.400Z"), refused: true },
  ]);
}

/** The one backup in a home folder is from before the migration, and restores. */
async function expectBackupRestores(home: string) {
  const names = readdirSync(join(home, "backups"));
  expect(names).toEqual([expect.stringMatching(/^before-migration-/)]);
  const file = join(home, "backups", names[0]);
  const sqlite = new Sqlite(file, { readonly: true });
  expect(sqlite.pragma("user_version", { simple: true })).toBe(3);
  sqlite.close();
  const other = newHome();
  await restore({ home: other, secret }, file, forgetRemovals);
  await expectWhole({ home: other });
}

test.each(["sqlite", "postgresql"] as const)("no released migration of %s has been edited", (provider) => {
  const checksums = readMigrations(provider).map(({ checksum }) => checksum.slice(0, 12));
  expect(checksums.slice(0, RELEASED[provider].length)).toEqual(RELEASED[provider]);
});

test("a released SQLite database is backed up, then migrated whole", async () => {
  const home = newHome();
  writeReleasedFile(join(home, "toolyard.db"));
  await expectWhole({ home });
  await expectBackupRestores(home);
});

test("a migration does not run when its backup cannot be made", async () => {
  const home = newHome();
  const file = writeReleasedFile(join(home, "toolyard.db"));
  writeReleasedFile(join(home, "backups"));
  await expect(Store.open({ home, secret })).rejects.toThrow("could not first back it up");
  expect(new Sqlite(file, { readonly: true }).pragma("user_version", { simple: true })).toBe(3);
});

test("an SQLite database that had another version of a migration is refused", async () => {
  const home = newHome();
  await (await Store.open({ home, secret })).close();
  new Sqlite(join(home, "toolyard.db")).exec(`UPDATE "Migration" SET "checksum" = 'other' WHERE "number" = 2`).close();
  await expect(Store.open({ home, secret })).rejects.toThrow("002-trace-terms: its checksum does not match");
});

describe.skipIf(!hasPostgresql)("on PostgreSQL", () => {
  let postgresql: TestPostgresql;
  beforeAll(async () => void (postgresql = await startPostgresql()));
  afterAll(() => postgresql.remove());

  test("a released database is backed up, then migrated once by replicas that start together", async () => {
    const databaseUrl = await postgresql.createDatabase();
    await postgresql.query(
      databaseUrl,
      `${releasedDatabase("postgresql")};
      CREATE TABLE "Migration" ("number" SERIAL PRIMARY KEY, "appliedAt" TIMESTAMPTZ NOT NULL DEFAULT now());
      INSERT INTO "Migration" ("appliedAt") SELECT now() FROM generate_series(1, 4)`,
    );
    const home = newHome();
    await backUp({ home, databaseUrl, secret }, join(home, "by-hand.backup"));
    expect(await postgresql.query(databaseUrl, `SELECT FROM "Migration"`)).toHaveLength(4);
    await Promise.all([expectWhole({ home, databaseUrl }), expectWhole({ home, databaseUrl })]);
    await expectBackupRestores(home);

    await postgresql.query(databaseUrl, `UPDATE "Migration" SET "checksum" = 'other' WHERE "number" = 2`);
    await expect(Store.open({ home, databaseUrl, secret })).rejects.toThrow("its checksum does not match");
  });

  test("a database is not migrated under a running replica of the earlier version", async () => {
    const databaseUrl = await postgresql.createDatabase();
    await postgresql.query(
      databaseUrl,
      `CREATE TABLE "Migration" ("number" SERIAL PRIMARY KEY); INSERT INTO "Migration" SELECT generate_series(1, 4);
      ${readMigrations("postgresql")
        .slice(0, 4)
        .map(({ script }) => script)
        .join(";")}`,
    );
    const earlier = await Replicas.join(databaseUrl, new Changes());
    onTestFinished(() => earlier.close());
    await expect(Store.open({ home: newHome(), databaseUrl, secret })).rejects.toThrow("Stop every replica first");
    expect(await postgresql.query(databaseUrl, `SELECT FROM "Migration"`)).toHaveLength(4);
  });

  test("a released backup file restores", async () => {
    const [home, databaseUrl] = [newHome(), await postgresql.createDatabase()];
    await restore({ home, databaseUrl, secret }, writeReleasedFile(join(home, "team.backup")), forgetRemovals);
    await expectWhole({ home, databaseUrl });
  });
});
