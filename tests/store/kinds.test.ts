import * as fc from "fast-check";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { parseJson } from "../../server/domain/json.ts";
import type { Change } from "../../server/store/changes.ts";
import { defineKind, type Kind } from "../../server/store/kind.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "../support/fresh.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";
import { freshStore, onBothDatabases } from "../support/store.ts";

const NOTES = defineKind({
  name: "note",
  schema: z.object({ count: z.number(), title: z.string().trim().default("Untitled") }),
  owner: "person",
  topic: "servers",
});
/** The same rows, as a program with another idea of them would write them. */
const ANYTHING = { ...NOTES, schema: z.unknown() };
const TABLES = { secret: "secret", secretGrant: "grant", link: "link", savedScript: "saved-script" } as const;
const inTable = (table: keyof typeof TABLES) =>
  ({ name: TABLES[table], schema: z.string(), owner: "scope", topic: "secrets", table }) satisfies Kind;

const addPerson = async ({ accounts }: Store) =>
  (await accounts.addPerson({ email: null, name: "Someone", role: "member" })).id;

function heardBy(store: Store) {
  const heard: Change[] = [];
  store.changes.subscribe((change) => heard.push(change));
  return heard;
}

test("a kind is defined once", () => {
  expect(() => defineKind(NOTES)).toThrow('"note" is defined twice');
});

test("a value that cannot be read is logged by its name alone", async () => {
  const [home, lines] = [freshScratch().root, [] as unknown[]];
  const store = await Store.open({ home }, { warn: (line: unknown) => lines.push(line) });
  onTestFinished(() => store.close());
  await store.documents(ANYTHING).put("odd", { count: "hunter2" }, { userId: await addPerson(store) });
  await store.cachedDocuments(NOTES);
  expect(lines).toEqual([expect.stringContaining('note "odd" cannot be read: count')]);
  expect(String(lines)).not.toContain("hunter2");
});

onBothDatabases((openStore) => {
  test("a value comes back as it was stored, with its unknown keys, their order and its digits", async () => {
    const store = await openStore();
    const userId = await addPerson(store);
    const digits = fc.oneof(fc.bigInt().map(String), fc.constantFrom("1.0", "-0", "0.10000000000000000001"));
    const rests = fc.constantFrom("", ',"title":" a "', ',"__proto__":{"a":1e400}');
    const texts = (await fc.sample(fc.tuple(fc.json(), digits, rests), { seed: 18, numRuns: 100 })).map(
      ([unknown, count, rest]) => `{"zebra":${unknown},"count":${count}${rest}}`,
    );
    const entries = texts.map((text, at) => [String(at), parseJson<{ count: number }>(text)] as const);
    await store.documents(NOTES).putMany(entries, { userId });
    const [read, cached] = [await store.documents(NOTES).all(), await store.cachedDocuments(NOTES)];
    for (const documents of [read, cached])
      expect(entries.map(([id]) => JSON.stringify(documents.get(id)))).toEqual(texts);
  });

  test("an older value is upgraded as it is read, and a newer one is refused", async () => {
    const store = await openStore();
    const userId = await addPerson(store);
    const upgrades = [({ count }: { count: number }) => [count], (counts: number[]) => counts.join()];
    const third = store.documents({ ...NOTES, schema: z.string(), upgrades });
    await store.documents(NOTES).put("old", { count: 7 }, { userId });
    await third.put("new", "8", { userId });
    expect(Object.fromEntries(await third.all())).toEqual({ old: "7", new: "8" });
    expect(await store.documents(NOTES).get("old")).toEqual({ count: 7 });
    await expect(store.documents(NOTES).get("new")).rejects.toThrow("a newer Toolyard wrote it");
  });

  test("a value that does not fit is named and kept, and stops only what needs it", async () => {
    const store = await openStore();
    const userId = await addPerson(store);
    await store.documents(ANYTHING).putMany(Object.entries({ good: { count: 1 }, bad: { count: "one" } }), { userId });
    const problem = 'The stored note "bad" cannot be read: count does not fit';
    const [notes, cached] = [store.documents(NOTES), await store.cachedDocuments(NOTES)];
    for (const read of [() => notes.get("bad"), () => notes.all(), () => notes.take("bad")])
      await expect(read()).rejects.toThrow(problem);
    expect(() => cached.get("bad")).toThrow(problem);
    expect([...cached.entries()]).toEqual([["good", { count: 1 }]]);
    expect([...(await store.documents({ ...NOTES, isDisposable: true }).all()).keys()]).toEqual(["good"]);
    expect(await store.documents(ANYTHING).get("bad")).toEqual({ count: "one" });
    expect(await cached.delete("bad")).toBe(true);
    expect(cached.get("bad")).toBeUndefined();
  });

  test("a write that could not be read again stores and announces nothing", async () => {
    const store = await openStore();
    const [userId, heard] = [await addPerson(store), heardBy(store)];
    const entries = Object.entries({ good: { count: 1 }, bad: { count: NaN } });
    await expect(store.documents(NOTES).putMany(entries, { userId })).rejects.toThrow('note "bad" was not stored');
    expect([await store.documents(NOTES).ids(), heard]).toEqual([[], []]);
  });

  test("each write is announced once for its owner, when it can be read", async () => {
    const store = await openStore();
    const [userId, heard] = [await addPerson(store), heardBy(store)];
    const notes = store.documents(NOTES);
    await notes.putMany(Object.entries({ a: { count: 1 }, b: { count: 2 }, c: { count: 3 } }), { userId });
    await notes.take("a");
    await notes.deleteAll({ ids: [] });
    await notes.deleteAll({ userId });
    await notes.delete("a");
    await store.documents({ ...NOTES, topic: undefined }).put("quiet", { count: 1 }, { userId });
    await store.documents({ ...NOTES, announceTo: "everybody" }).put("loud", { count: 1 }, { userId });
    expect(heard).toEqual([...Array(3).fill({ topic: "servers", userId }), { topic: "servers" }]);

    const cached = await store.cachedDocuments(NOTES);
    const seen = new Set<unknown>();
    store.changes.subscribe(() => seen.add(cached.get("d")?.count));
    await cached.put("d", { count: 4 }, { userId });
    expect([...seen]).toEqual([4]);
  });

  test.each(Object.keys(TABLES) as (keyof typeof TABLES)[])("the table %s keeps its owners apart", async (table) => {
    const store = await openStore();
    const [one, other] = [await addPerson(store), await addPerson(store)];
    const documents = store.documents(inTable(table));
    const idOf = (owner: string) => `${owner} ${owner} a name  with spaces`;
    for (const owner of [one, other]) await documents.put(idOf(owner), owner);
    await expect(documents.put(idOf("nobody"), "")).rejects.toThrow();
    expect(await documents.deleteAll({ ids: [] })).toBe(false);
    expect([...(await documents.all({ scopeId: one }))]).toEqual([[idOf(one), one]]);
    await store.accounts.removePerson(one);
    expect([...(await documents.all())]).toEqual([[idOf(other), other]]);
  });
});

describe.skipIf(!hasPostgresql)("another replica", () => {
  let postgresql: TestPostgresql;
  beforeAll(async () => void (postgresql = await startPostgresql()));
  afterAll(() => postgresql.remove());

  async function twoReplicas() {
    const settings = { databaseUrl: await postgresql.createDatabase(), secret: TEST_SECRET };
    const [writer, reader] = [await freshStore(settings), await freshStore(settings)];
    return { writer, reader, id: await addPerson(writer), heard: heardBy(reader) };
  }

  test("has a cached value by the time that it announces it, and announces it for its owner alone", async () => {
    const { writer, reader, id, heard } = await twoReplicas();
    const kinds = [ANYTHING, ...Object.keys(TABLES).map((table) => inTable(table as "link"))] as Kind[];
    for (const kind of kinds) {
      const [written, held] = [await writer.cachedDocuments(kind), await reader.cachedDocuments(kind)];
      const [key, seen] = [`${id} ${id} a name`, [] as unknown[]];
      const stop = reader.changes.subscribe(() => seen.push(held.get(key)));
      await written.put(key, "text", { userId: id });
      await reader.replicas!.catchUp();
      await written.delete(key);
      await reader.replicas!.catchUp();
      stop();
      expect(seen, kind.name).toEqual(["text", undefined]);
      const owner = kind.table ? { scopeId: id } : { userId: id };
      expect(heard.splice(0)).toEqual(Array(2).fill({ topic: kind.topic, ...owner }));
    }
  });

  test("announces nothing for a kind without a topic, and hears of one that is not cached", async () => {
    const { writer, reader, id: userId, heard } = await twoReplicas();
    const quiet = { ...NOTES, name: "quiet", topic: undefined };
    const held = await reader.cachedDocuments(quiet);
    await writer.documents(quiet).put("a", { count: 1 }, { userId });
    await writer.documents(NOTES).put("a", { count: 1 }, { userId });
    await expect.poll(() => heard).toEqual([{ topic: "servers", userId }]);
    expect(held.get("a")).toEqual({ count: 1 });
  });
});
