import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { z } from "zod";

import { tryLockHome } from "../../server/store/home-lock.ts";
import { migrateSqlite } from "../../server/store/sqlite-migrations.ts";
import { openSqlite } from "../../server/store/sqlite.ts";
import { defineKind } from "../../server/store/kind.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "../support/fresh.ts";
import { freshStore, onBothDatabases } from "../support/store.ts";

test("a plain write made during someone else's transaction survives its rollback", async () => {
  const store = await freshStore();
  const database = await openSqlite(join(store.home, "toolyard.db"), () => {});
  const began = Promise.withResolvers<void>();
  const failing = database.transaction(async ({ document }) => {
    await document.create({ data: { kind: "test", id: "undone", value: "" } });
    began.resolve();
    await document.count();
    await document.count();
    throw new Error("roll back");
  });
  await began.promise;
  const plain = database.run(({ document }) => document.create({ data: { kind: "test", id: "kept", value: "" } }));
  await expect(failing).rejects.toThrow("roll back");
  await plain;
  expect(await database.run(({ document }) => document.findMany({ where: { kind: "test" } }))).toMatchObject([
    { id: "kept" },
  ]);
  await database.close();
});

const TEXTS = defineKind({ name: "text", schema: z.string(), owner: "installation" });
const NUMBERS = defineKind({ name: "number", schema: z.number(), owner: "installation" });

describe("migrations", () => {
  const migrate = (sqlite: Sqlite.Database, scripts: string[]) =>
    migrateSqlite(
      sqlite,
      scripts.map((script) => ({ name: "test", script, checksum: script })),
    );
  const create = `CREATE TABLE parent (id TEXT PRIMARY KEY); CREATE TABLE child (parent TEXT REFERENCES parent (id) ON DELETE CASCADE);
    INSERT INTO parent VALUES ('a'); INSERT INTO child VALUES ('a');`;
  const rebuild = `PRAGMA foreign_keys=OFF; CREATE TABLE new_parent (id TEXT PRIMARY KEY, added TEXT);
    INSERT INTO new_parent (id) SELECT id FROM parent; DROP TABLE parent; ALTER TABLE new_parent RENAME TO parent; PRAGMA foreign_keys=ON;`;

  test("keep child rows when a table is rebuilt", () => {
    const sqlite = new Sqlite(":memory:");
    migrate(sqlite, [create]);
    migrate(sqlite, [create, rebuild]);
    expect(sqlite.prepare("SELECT * FROM child").all()).toEqual([{ parent: "a" }]);
    expect(sqlite.prepare("SELECT * FROM parent").all()).toEqual([{ id: "a", added: null }]);
  });

  test("are undone when they break a reference", () => {
    const sqlite = new Sqlite(":memory:");
    migrate(sqlite, [create]);
    expect(() => migrate(sqlite, [create, "DELETE FROM parent"])).toThrow("broke a reference");
    expect(sqlite.prepare("SELECT count(*) FROM parent").pluck().get()).toBe(1);
  });

  test("refuse a database from a newer version", () => {
    const sqlite = new Sqlite(":memory:");
    migrate(sqlite, [create, rebuild]);
    expect(() => migrate(sqlite, [create])).toThrow("newer Toolyard");
  });
});

describe("the secret", () => {
  async function homeWithData(secret?: string) {
    const home = freshScratch().toolyardHome;
    mkdirSync(home);
    const store = await Store.open({ home, secret });
    await store.documents(TEXTS).put("name", "correct horse battery staple");
    await store.close();
    return home;
  }
  const contents = (home: string) => readdirSync(home).map((name) => [name, readFileSync(join(home, name), "latin1")]);

  test("keeps stored values out of the files, which only their owner can read", async () => {
    const home = await homeWithData();
    expect(JSON.stringify(contents(home))).not.toContain("correct horse");
    expect(
      [home, join(home, "toolyard.db"), join(home, "secret.key")].map((path) => statSync(path).mode & 0o777),
    ).toEqual([0o700, 0o600, 0o600]);
    expect(await (await freshStore({ home })).documents(TEXTS).get("name")).toBe("correct horse battery staple");
  });

  test("stops start-up and changes nothing when it is wrong or missing", async () => {
    const home = await homeWithData();
    rmSync(join(home, "secret.key"));
    const before = contents(home);
    await expect(Store.open({ home, secret: "another secret altogether" })).rejects.toThrow(
      "TOOLYARD_SECRET is not the secret",
    );
    await expect(Store.open({ home })).rejects.toThrow("secret.key is missing");
    expect(contents(home)).toEqual(before);
  });
});

onBothDatabases((openStore) => {
  test("a document is taken once, expires, and goes with its person", async () => {
    const store = await openStore();
    const documents = store.documents(NUMBERS);
    const { id: userId } = await store.accounts.addPerson({ email: null, name: "Owner", role: "owner" });
    await documents.put("once", 1);
    await documents.put("expired", 2, { expiresAt: new Date(Date.now() - 1) });
    await documents.put("owned", 3, { userId });
    expect((await Promise.all([documents.take("once"), documents.take("once")])).sort()).toEqual([1, undefined]);
    expect([...(await documents.all())]).toEqual([["owned", 3]]);
    await store.accounts.removePerson(userId);
    expect((await documents.all()).size).toBe(0);
  });

  test("servers keep their order, and are written together with their history or not at all", async () => {
    const { accounts, scopes } = await openStore();
    const { id } = await accounts.addPerson({ email: null, name: "Owner", role: "owner" });
    const added = (name: string) => ({
      name,
      before: null,
      after: { name, revision: 1, entry: { command: name }, options: {} },
    });
    await scopes.writeServers(id, "Owner", [added("z"), added("a")]);
    await scopes.writeServers(id, "Owner", [added("m")]);
    await expect(
      scopes.writeServers(id, "Owner", [{ name: "m", before: added("m").after, after: null }, added("z")]),
    ).rejects.toThrow();
    expect((await scopes.load(id))[0].servers.map(({ name }) => name)).toEqual(["z", "a", "m"]);
    expect((await scopes.changes(id, { limit: 9 })).map(({ server }) => server)).toEqual(["m", "a", "z"]);
  });

  test("work under one lock takes turns, also after a failure", async () => {
    const store = await openStore();
    const counters = store.documents(NUMBERS);
    const addOne = async () => counters.put("count", ((await counters.get("count")) ?? 0) + 1);
    const failing = () => Promise.reject(new Error("failed"));
    await Promise.allSettled([addOne, failing, addOne, addOne].map((work) => store.withLock("count", work)));
    expect(await counters.get("count")).toBe(3);
  });
});

test("a home folder has one holder at a time", () => {
  const home = freshScratch().toolyardHome;
  const first = tryLockHome(home);
  expect(tryLockHome(home)).toBeUndefined();
  first?.release();
  const second = tryLockHome(home);
  expect(second).toBeDefined();
  second?.release();
});
