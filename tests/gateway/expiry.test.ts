import { mkdirSync } from "node:fs";
import { pino } from "pino";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { SavedResults } from "../../server/catalog/saved-results.ts";
import { ClientSessions } from "../../server/gateway/client-sessions.ts";
import type { Caller } from "../../server/model/people.ts";
import { Store } from "../../server/store/store.ts";
import { freshScratch } from "../support/fresh.ts";

const passHours = (hours: number) => vi.setSystemTime(Date.now() + hours * 3_600_000);
afterEach(() => void vi.useRealTimers());

test("a session that never says goodbye leaves memory after an hour, and the database after a week", async () => {
  const home = freshScratch().toolyardHome;
  mkdirSync(home);
  const store = await Store.open({ home });
  onTestFinished(() => store.close());
  const { id: userId } = await store.accounts.addPerson({ email: null, name: "Owner", role: "owner" });
  const sessions = new ClientSessions(store, pino({ enabled: false }));
  const open = () => sessions.open({ binding: "key", userId, client: "test", capabilities: {}, loadedTools: [] });
  const [idle, listening] = [open(), open()];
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
  const results = new SavedResults(freshScratch().toolyardHome);
  const [caller, other] = ["one", "two"].map((id) => ({ person: { id } }) as Caller) as [Caller, Caller];
  const id = await results.save(caller, "private");
  await expect(results.read(other, id)).rejects.toMatchObject({ code: "not_found" });
  passHours(23);
  await results.prune();
  expect(String(await results.read(caller, id))).toBe("private");
  passHours(2);
  await results.prune();
  await expect(results.read(caller, id)).rejects.toMatchObject({ code: "not_found" });
});
