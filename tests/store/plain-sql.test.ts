import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineKind } from "../../server/store/kind.ts";
import { openSqlite } from "../../server/store/sqlite.ts";
import { freshScratch } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { echoServer } from "../support/servers.ts";
import { onBothDatabases } from "../support/store.ts";
import { runToolyard, startToolyard } from "../support/toolyard.ts";

const TEXTS = defineKind({ name: "text", schema: z.string(), owner: "installation" });

test("on SQLite, start-up, a call and its trace do not wait for Prisma", async () => {
  const scratch = freshScratch({ mcpServers: { echo: { ...echoServer(), exposure: "direct" } } });
  const key = (await runToolyard(scratch, ["key", "create"])).stdout.trim();
  const hook = join(scratch.root, "refuse-prisma.mjs");
  writeFileSync(
    hook,
    `process.getBuiltinModule("module").registerHooks({ resolve(name, context, next) {
      if (name.includes("sqlite-prisma")) throw new Error("Prisma was loaded");
      return next(name, context);
    } });`,
  );
  const toolyard = await startToolyard(scratch, { env: { NODE_OPTIONS: `--import=${pathToFileURL(hook)}` } });
  onTestFinished(() => toolyard.stop().then(() => {}));
  const client = await connectClient(`${toolyard.url}/mcp`, key);
  expect(await client.call("echo__echo", { text: "hello" })).toMatchObject({
    content: [{ text: "hello" }],
  });
  await client.close();
  // An edit does need it, which shows that the hook works.
  await expect(toolyard.createKey()).rejects.toThrow();
  await toolyard.stop();
  expect(JSON.parse((await runToolyard(scratch, ["traces", "--json"])).stdout).traces).toMatchObject([
    { outcome: "ok" },
  ]);
});

test("Prisma's nested write is whole or absent, alone and inside a transaction", async () => {
  const database = await openSqlite(join(freshScratch().root, "test.db"), () => {});
  onTestFinished(() => database.close());
  const person = (id: string, scopeId = id) => ({
    data: { id, name: id, role: "member", scope: { create: { id: scopeId, name: "Own", settings: "{}" } } },
  });
  await database.run(({ user }) => user.create(person("first")));
  await expect(database.run(({ user }) => user.create(person("half", "first")))).rejects.toThrow("Unique");
  const undone = database.transaction(async ({ user }) => {
    await user.create(person("undone"));
    throw new Error("roll back");
  });
  await expect(undone).rejects.toThrow("roll back");
  await database.transaction(async ({ user }) => {
    await expect(user.create(person("half", "first"))).rejects.toThrow("Unique");
    await user.create(person("second"));
  });
  const people = await database.run(({ user }) => user.findMany({ orderBy: { id: "asc" } }));
  expect(people.map(({ id }) => id)).toEqual(["first", "second"]);
});

onBothDatabases((openStore) => {
  test("plain SQL reads the times and booleans that Prisma wrote, and Prisma reads its times", async () => {
    const store = await openStore();
    const { id: userId } = await store.accounts.addPerson({ email: null, name: "Someone", role: "member" });
    const keys = [true, false].map((manage, at) => ({
      ...{ id: `key ${at}`, hash: `${at}`, hint: "", label: "", userId, scopeId: userId, server: null, folder: null },
      ...{ manage, kind: "key" as const, parentId: null, createdAt: new Date(1e12 + at), lastUsedAt: null },
    }));
    for (const key of keys) await store.accounts.addKey(key);
    const lastUsedAt = new Date(1.5e12 + 7);
    await store.accounts.noteKeyUse("key 1", lastUsedAt);
    expect(await store.accounts.keys()).toEqual([keys[0], { ...keys[1], lastUsedAt }]);
    expect(await store.accounts.keys("key 0")).toEqual([keys[0]]);

    const texts = store.documents(TEXTS);
    await texts.put("over", "", { expiresAt: new Date(Date.now() - 1000) });
    await texts.put("alive", "", { expiresAt: new Date(Date.now() + 600_000) });
    expect(await texts.ids()).toEqual(["alive"]);
    await store.deleteExpired();
    expect((await texts.sizes()).map(({ id }) => id)).toEqual(["alive"]);
  });

  test("any number of ids can be asked for, and an id stays text", async () => {
    const texts = (await openStore()).documents(TEXTS);
    const stored = ["' OR '1'='1", "$1 ? \\", "a  b"];
    await texts.putMany([...stored, "other"].map((id) => [id, id]));
    const ids = [stored[0], ...Array.from({ length: 70_000 }, (_, at) => String(at)), ...stored.slice(1)];
    expect([...(await texts.getMany(ids)).values()].sort()).toEqual(stored.toSorted());
    expect(await texts.deleteAll({ ids: [] })).toBe(false);
    expect(await texts.deleteAll({ ids })).toBe(true);
    expect(await texts.ids()).toEqual(["other"]);
  });
});
