import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { restore } from "../../server/store/backup.ts";
import { Cipher } from "../../server/store/cipher.ts";
import { definedKinds, upgraded } from "../../server/store/kind.ts";
import { Store } from "../../server/store/store.ts";
import { SECRET as secret, STORED } from "../fixtures/stored/machine.ts";
import { rebuildPostgresql, unpack } from "../fixtures/stored/unpack.ts";
import { freshScratch } from "../support/fresh.ts";
import { hasPostgresql, startPostgresql, type TestPostgresql } from "../support/postgresql.ts";
import { runNode } from "../support/processes.ts";
import { readJson, ROOT } from "../support/scratch.ts";
import { freshStore } from "../support/store.ts";

const RELEASE = "0.1.0-f10bff9";
/** Every kind that the release could store. */
const RELEASED_KINDS = `address approval approval-answer asked-email blob client-code client-grant file-write grant
  installation invitation known-server link listing machine-login machine-login-answer machine-login-attempts mcp-session
  narrowing oauth-attempt oauth-destination oauth-progress oauth-sign-in outside-identity own-tool-rules password
  password-attempts pi-session-cursor pi-traces pin preference result-shape saved-script script-store secret session
  sign-in-link sign-in-provider trace-share vector workspace`.split(/\s+/);

type Row = { kind: string; id: string; value: string };

/** Where a migration has put a row whose kind was renamed. */
function renamed(row: Row): Row {
  if (row.kind === "pi-traces") return { ...row, kind: "log-switch", id: "pi" };
  if (row.kind === "pi-session-cursor") return { ...row, kind: "log-cursor", id: `pi ${row.id}` };
  return row;
}

beforeAll(async () => {
  for (const file of globSync(join(ROOT, "server/**/*.ts")))
    if (readFileSync(file, "utf8").includes("defineKind(")) await import(file);
  const now = new Date(readJson(join(STORED, `${RELEASE}.json`)).madeAt);
  vi.useFakeTimers({ now, toFake: ["Date"], shouldAdvanceTime: true });
  return () => void vi.useRealTimers();
});

function released(ending: "db" | "backup") {
  const scratch = freshScratch();
  const home = scratch.toolyardHome;
  const file = unpack(`${RELEASE}.${ending}`, join(home, ending === "db" ? "toolyard.db" : "team.backup"));
  const sqlite = new Sqlite(file);
  const rows = sqlite.prepare<[], Row>(`SELECT * FROM "Document"`).all();
  sqlite.close();
  return { scratch, home, file, rows };
}

/** Compared as text, so that the order of keys and the digits of numbers count too. */
async function expectEveryValue(rows: Row[], settings: { home: string; databaseUrl?: string }) {
  const store = await freshStore({ ...settings, secret });
  const cipher = new Cipher(secret);
  const lineOf = (id: string, value: unknown) => `${id} ${JSON.stringify(value)}`;
  for (const [name, ofKind = []] of Object.entries(Object.groupBy(rows.map(renamed), ({ kind }) => kind))) {
    const kind = definedKinds.get(name)!;
    const read = [...(await store.documents(kind).all())].map(([id, value]) => lineOf(id, value));
    const stored = ofKind.map(({ id, value }) => lineOf(id, upgraded(kind, cipher.open(value), 1)));
    expect(read.sort(), name).toEqual(stored.sort());
  }
  return store;
}

test("the fixtures hold every released kind, and each is still defined", () => {
  const kindsIn = (rows: Row[]) => [...new Set(rows.map(({ kind }) => kind))].sort();
  expect(kindsIn(released("backup").rows)).toEqual(RELEASED_KINDS);
  // On SQLite these are files.
  expect(kindsIn(released("db").rows)).toEqual(RELEASED_KINDS.filter((kind) => kind !== "blob"));
  expect([...definedKinds.keys()]).toEqual(expect.arrayContaining(kindsIn(released("backup").rows.map(renamed))));
});

test("a released SQLite database gives back every value, and the moved ones go with their owners", async () => {
  const { home, rows, file } = released("db");
  const store = await expectEveryValue(rows, { home });
  const sqlite = new Sqlite(file, { readonly: true });
  const count = (from: string) => sqlite.prepare(`SELECT count(*) FROM ${from}`).pluck().get();
  const counts = () => ["Secret", "SecretGrant", "Link", "SavedScript"].map(count);
  expect(count(`Document WHERE kind IN ('secret', 'grant', 'link', 'saved-script')`)).toBe(0);
  expect(counts()).toEqual([2, 6, 2, 2]);
  await store.accounts.removePerson((await store.accounts.people()).find(({ role }) => role === "member")!.id);
  expect(counts()).toEqual([2, 4, 2, 2]);
  for (const scope of await store.scopes.load()) if (scope.kind === "project") await store.scopes.remove(scope.id);
  expect(counts()).toEqual([1, 0, 1, 1]);
  sqlite.close();
});

test("a released backup restores every value into SQLite", async () => {
  const { home, rows, file } = released("backup");
  await restore({ home, secret }, file);
  await expectEveryValue(rows, { home });
});

test("a kill in the middle of SQLite's migrations loses nothing", async () => {
  const { scratch, home, rows, file } = released("db");
  const sourceOf = (name: string) => JSON.stringify(join(ROOT, "server/store", name));
  // The small cache makes SQLite write the unfinished transaction to disk.
  const program = `
    import Sqlite from "better-sqlite3";
    import { readMigrations } from ${sourceOf("migrations.ts")};
    import { migrateSqlite } from ${sourceOf("sqlite-migrations.ts")};
    const sqlite = new Sqlite(process.argv[1]).function("die", () => process.kill(process.pid, "SIGKILL"));
    sqlite.exec('PRAGMA cache_size = 1; CREATE TEMP TRIGGER die AFTER DELETE ON "Document" BEGIN SELECT die(); END');
    migrateSqlite(sqlite, readMigrations("sqlite"));`;
  const { code, stderr } = await runNode(scratch, ["--input-type=module", "-e", program, file], { cwd: ROOT });
  expect({ code, stderr }).toEqual({ code: null, stderr: "" });
  await expectEveryValue(rows, { home });
});

describe.skipIf(!hasPostgresql)("on PostgreSQL", () => {
  let postgresql: TestPostgresql;
  beforeAll(async () => void (postgresql = await startPostgresql()));
  afterAll(() => postgresql.remove());

  test("a released backup restores every value", async () => {
    const { home, rows, file } = released("backup");
    const databaseUrl = await postgresql.createDatabase();
    await restore({ home, databaseUrl, secret }, file);
    await expectEveryValue(rows, { home, databaseUrl });
  });

  test("a released database gives back every value, also after a migration that was cut off", async () => {
    const { home, rows, file } = released("backup");
    const databaseUrl = await postgresql.createDatabase();
    await rebuildPostgresql(file, databaseUrl);
    await postgresql.query(
      databaseUrl,
      `CREATE FUNCTION die() RETURNS TRIGGER LANGUAGE plpgsql AS
        'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5); RETURN NULL; END';
      CREATE TRIGGER die AFTER DELETE ON "Document" EXECUTE FUNCTION die()`,
    );
    await expect(Store.open({ home, databaseUrl, secret })).rejects.toThrow("terminating connection");
    await postgresql.query(databaseUrl, `DROP TRIGGER die ON "Document"`);
    await expectEveryValue(rows, { home, databaseUrl });
  });
});
