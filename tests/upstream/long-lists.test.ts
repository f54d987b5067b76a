import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { hashAhead } from "../../server/domain/pins.ts";
import { KnownServers } from "../../server/upstream/known-servers.ts";
import { listTools } from "../../server/upstream/listing.ts";
import { freshToolyard } from "../support/fresh.ts";
import { echoServer } from "../support/servers.ts";
import { freshStore } from "../support/store.ts";

const TOOLS = 1000;

/** Tools that note in which turn of the event loop they are read. */
function watchedTools() {
  const readByTurn: Set<number>[] = [new Set()];
  const nextTurn = () => (readByTurn.push(new Set()), (timer = setImmediate(nextTurn)));
  let timer: NodeJS.Immediate = setImmediate(nextTurn);
  onTestFinished(() => clearImmediate(timer));
  const tools = Array.from({ length: TOOLS }, (_, n) => ({
    name: `tool_${n}`,
    inputSchema: { type: "object" },
    get description() {
      readByTurn.at(-1)!.add(n);
      return "What it does. ".repeat(50);
    },
  }));
  function expectReadInTurns() {
    expect(readByTurn.reduce((all, read) => all.union(read)).size).toBe(TOOLS);
    expect(Math.max(...readByTurn.map(({ size }) => size))).toBeLessThanOrEqual(TOOLS / 10);
  }
  return { tools, expectReadInTurns };
}

test("other work runs while a long list is checked", async () => {
  const { tools, expectReadInTurns } = watchedTools();
  expect((await listTools(async () => ({ tools }), { mirrorsHeaders: false })).tools).toHaveLength(TOOLS);
  expectReadInTurns();
});

test("other work runs while a long list is hashed for a pin", async () => {
  const { tools, expectReadInTurns } = watchedTools();
  await hashAhead(tools);
  expectReadInTurns();
});

test("other work runs while a long list is stored", async () => {
  const known = await KnownServers.load(await freshStore(), pino({ enabled: false }));
  const { tools, expectReadInTurns } = watchedTools();
  await known.remember("id", "settings", { tools, capabilities: {}, warnings: [] }, { scopeId: "none" });
  expectReadInTurns();
});

test("a list that was stored in pieces is whole after a restart", async () => {
  const first = await freshToolyard();
  await first.addServer("long", echoServer(3000));
  await first.api.post("/scopes/me/check");
  const { tools } = await first.api.get("/scopes/me/servers/long");
  expect(tools).toHaveLength(3000);
  await first.stop();
  const second = await freshToolyard(first.scratch);
  expect(await second.api.get("/scopes/me/servers/long")).toMatchObject({ state: "stopped", tools });
});
