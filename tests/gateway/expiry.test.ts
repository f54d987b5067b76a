import { join } from "node:path";
import { pino } from "pino";
import { afterEach, expect, test, vi } from "vitest";
import { Catalog } from "../../server/tools/catalog/catalog.ts";
import { SavedResults } from "../../server/tools/catalog/saved-results.ts";
import { ClientSessions } from "../../server/gateway/client-sessions.ts";
import type { Caller } from "../../server/domain/people.ts";
import { Masker } from "../../server/domain/masker.ts";
import { openBlobs } from "../../server/store/blobs.ts";
import { freshStore } from "../support/store.ts";

const passHours = (hours: number) => vi.setSystemTime(Date.now() + hours * 3_600_000);
afterEach(() => void vi.useRealTimers());

test("a session that never says goodbye leaves memory after an hour, and the database after a week", async () => {
  const store = await freshStore();
  const { id: userId } = await store.accounts.addPerson({ email: null, name: "Owner", role: "owner" });
  const sessions = new ClientSessions(store, pino({ enabled: false }));
  const open = () => sessions.open({ binding: "key", userId, client: "test", capabilities: {}, loadedTools: [] });
  const [idle, listening] = [await open(), await open()];
  listening.stream = { send: () => true, end: () => {} };

  passHours(2);
  sessions.dropIdle();
  expect([sessions.get(idle.id, "key"), sessions.get(listening.id, "key")]).toEqual([undefined, listening]);
  await expect.poll(() => sessions.restore(idle.id, "key")).toMatchObject({ state: idle.state });
  passHours(8 * 24);
  sessions.dropIdle();
  expect(await sessions.restore(idle.id, "key")).toBeUndefined();
});

test("a saved result is its caller's alone, and is kept for a day", async () => {
  const store = await freshStore();
  const blobs = openBlobs(store, join(store.home, "results"));
  const results = new SavedResults(blobs, new Masker(), () => new Catalog([]));
  const [caller, other] = ["one", "two"].map((id) => ({ person: { id } }) as Caller) as [Caller, Caller];
  const id = await results.save(caller, "private");
  await expect(results.read(other, id)).rejects.toMatchObject({ code: "not_found" });
  passHours(23);
  await blobs.prune();
  expect(String(await results.read(caller, id))).toBe("private");
  passHours(2);
  await blobs.prune();
  await expect(results.read(caller, id)).rejects.toMatchObject({ code: "not_found" });
});
