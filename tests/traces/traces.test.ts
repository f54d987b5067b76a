import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { Masker } from "../../server/model/masker.ts";
import { MASK } from "../../server/model/secrets.ts";
import type { Outcome } from "../../server/model/traces.ts";
import { READ_FIRST_TRACES } from "../../server/store/trace-index.ts";
import { VALUE_MAX_CHARS } from "../../server/traces/payloads.ts";
import { IDS_PER_MS, Traces } from "../../server/traces/traces.ts";
import { onBothDatabases } from "../support/store.ts";

onBothDatabases((openStore) => {
  async function setUp() {
    const store = await openStore();
    const masker = new Masker();
    const traces = await Traces.load(store, masker, pino({ level: "silent" }));
    onTestFinished(() => traces.close());
    function record({
      userId = "one",
      scopeId = "one",
      client = "pi",
      server = "shop",
      tool = "read",
      args = {} as unknown,
      result = "" as unknown,
      outcome = "ok" as Outcome,
    } = {}) {
      const trace = traces.begin({ kind: "call", userId, scopeId, client });
      trace.endCall(trace.startCall({ kind: "tool", name: tool, server, tool, args, result }), outcome);
      trace.finish(outcome);
      return trace.summary.id;
    }
    const ids = async (filter: object, userId = "one", managed: string[] = []) =>
      (await traces.list({ limit: 50, ...filter }, userId, managed)).map(({ id }) => id);
    return { store, masker, traces, record, ids };
  }

  test("every filter narrows the list, alone and together, newest first", async () => {
    const { record, ids } = await setUp();
    const plain = record();
    const failed = record({ outcome: "error", args: { path: "Envíos/factura_marzo.pdf" } });
    const other = record({ client: "cursor", server: "git", tool: "log", scopeId: "project" });
    expect(await ids({})).toEqual([other, failed, plain]);
    expect(await ids({ before: other, limit: 1 })).toEqual([failed]);
    for (const filter of [{ client: "cursor" }, { server: "git" }, { tool: "log" }, { scopeId: "project" }])
      expect(await ids(filter)).toEqual([other]);
    for (const filter of [{ outcome: "error" }, { text: "factura_mar" }, { text: "envios" }, { text: '"(marzo*' }])
      expect(await ids(filter)).toEqual([failed]);
    expect(await ids({ server: "git", outcome: "error" })).toEqual([]);
  });

  test("a word's start finds every trace once, among the newest that are read and the older that are not", async () => {
    const { record, ids } = await setUp();
    const wanted = [];
    for (let age = READ_FIRST_TRACES + 20; age > 0; age--) {
      const matches = age === 1 || Math.abs(age - READ_FIRST_TRACES) < 4;
      const id = record({ args: { word: matches ? `orchard${age}` : "orchid preorchard" } });
      if (matches) wanted.unshift(id);
    }
    expect(await ids({ text: "orcha" })).toEqual(wanted);
    expect(await ids({ text: "orcha", limit: 6 })).toEqual(wanted.slice(0, 6));
    expect(await ids({ text: "orcha", before: wanted[2] })).toEqual(wanted.slice(3));
    expect(await ids({ text: "orchb" })).toEqual([]);
  });

  test.each([
    ["Envíos", "ENVIO", true],
    ["envi\u0301os", "envíos", true],
    ["배송조회", "배송조", true],
    ["Доставка", "дост", true],
    ["𠮷野家本店", "𠮷野家本", true],
    ["line\nbreak", "break", true],
    ["reorder", "order", false],
    ["write_file", "write_f", true],
    ["order", "o", true],
    ["C:\\new\\temp", "temp", true],
    ["\u0007bell", "bell", true],
    ["長いテキストの黒猫", "テキスト", true],
    ["長いテキストの黒猫", "猫", true],
    ["長いテキストの黒猫", "ストテキ", false],
    ["किताबें", "किता", true],
    ["a == b", "==", false],
    ["order", "  ", true],
    ["order form", "ord form", false],
  ])("in %j, %j is found (%s) alike while a call runs and afterwards", async (word, text, isFound) => {
    const { traces, ids } = await setUp();
    const trace = traces.begin({ kind: "call", userId: "one", scopeId: "one", client: "pi" });
    trace.startCall({ kind: "tool", name: "read", args: { word } });
    const expected = isFound ? [trace.summary.id] : [];
    expect(await ids({ text })).toEqual(expected);
    trace.finish("ok");
    expect(await ids({ text })).toEqual(expected);
  });

  test("a manager sees that a member called a tool, but cannot read or search what was sent", async () => {
    const { traces, record, ids } = await setUp();
    const inProject = record({ userId: "two", scopeId: "project", args: { note: "salary" } });
    record({ userId: "two", scopeId: "two" });
    expect(await ids({})).toEqual([]);
    const items = await traces.list({ limit: 50 }, "one", ["project"]);
    expect(items).toMatchObject([{ id: inProject, tools: ["shop/read"] }]);
    expect(JSON.stringify(items)).not.toContain("salary");
    expect(await ids({ text: "salary" }, "one", ["project"])).toEqual([]);
    expect(await ids({ text: "salary" }, "two")).toEqual([inProject]);
  });

  test("a running script is listed with the calls that it has made so far", async () => {
    const { traces } = await setUp();
    const trace = traces.begin({ kind: "script", userId: "one", scopeId: "one", client: "pi" });
    trace.startCall({ kind: "tool", name: "slow" });
    expect(await traces.list({ limit: 5 }, "one")).toMatchObject([{ outcome: "running", calls: 1 }]);
    expect(await traces.list({ limit: 5 }, "two")).toEqual([]);
    trace.finish("error");
    expect((await traces.get(trace.summary.id))?.detail.calls).toMatchObject([{ outcome: "cancelled" }]);
  });

  test("secrets are masked, also across the place where a large value is cut", async () => {
    const { traces, masker, record } = await setUp();
    masker.add("open-sesame");
    const text = `${"x".repeat(VALUE_MAX_CHARS - 8)}open-sesame${"y".repeat(1000)}`;
    const stored = await traces.get(
      record({ args: { password: "typed-in", pageToken: "page-2", url: "/?k=open-sesame" }, result: text }),
    );
    expect(stored?.detail.calls[0].args?.value).toEqual({ password: MASK, pageToken: "page-2", url: `/?k=${MASK}` });
    expect(stored?.detail.calls[0].result).toMatchObject({ cut: true, chars: text.length + 2 });
    expect(JSON.stringify(stored)).not.toMatch(/open-|typed-in/);
  });

  test("a cut leaves no part of a long secret", async () => {
    const { traces, masker, record } = await setUp();
    const secret = `open-sesame${"z".repeat(20_000)}`;
    masker.of("one").add(secret);
    const stored = await traces.get(record({ result: "x".repeat(VALUE_MAX_CHARS - 100) + secret }));
    expect(JSON.stringify(stored).includes("open-sesame")).toBe(false);
  });

  test("a very deep or very wide value is cut, and still recorded", async () => {
    const { traces, record } = await setUp();
    const deep = JSON.parse(`${"[".repeat(20_000)}${"]".repeat(20_000)}`);
    const stored = await traces.get(
      record({ args: deep, result: Array.from({ length: 200_000 }, (_, index) => ({ index })) }),
    );
    expect(stored?.detail.calls).toMatchObject([{ args: { cut: true }, result: { cut: true } }]);
    expect(JSON.stringify(stored).length).toBeLessThan(2 * VALUE_MAX_CHARS);
  });

  test("thousands of traces at once are all written, each with its own detail and counted in the usage", async () => {
    const { traces, record } = await setUp();
    const ids = Array.from({ length: 2500 }, (_, index) =>
      record({ args: { index, text: "a\nb\u2028\0\ud800" }, outcome: index % 5 ? "ok" : "error" }),
    );
    expect((await traces.totals()).traces).toBe(2500);
    for (const index of [0, 999, 1000, 2499])
      expect((await traces.get(ids[index]))?.detail.calls[0].args?.value).toMatchObject({ index });
    const usage = await traces.usage({ userId: "one", scopeId: "one", hours: 2 });
    expect([
      usage.reduce((sum, { calls }) => sum + calls, 0),
      usage.reduce((sum, { errors }) => sum + errors, 0),
    ]).toEqual([2500, 500]);
  });

  test("traces wait while the database refuses them, and the list says so", async () => {
    const { store, traces, record, ids } = await setUp();
    const refusing = vi.spyOn(store.traces, "insert").mockRejectedValue(new Error("disk is full"));
    const id = record();
    expect(await ids({})).toEqual([]);
    expect(traces.health).toEqual({ problem: "disk is full", lost: 0 });
    refusing.mockRestore();
    expect(await ids({})).toEqual([id]);
    expect(traces.health.problem).toBeUndefined();
  });

  test("retention deletes by age and by size, oldest first", async () => {
    const { traces, record, ids } = await setUp();
    const startedAt = Date.now() - 3 * 86_400_000;
    const summary = {
      id: startedAt * IDS_PER_MS,
      kind: "call",
      userId: "one",
      scopeId: "one",
      client: "pi",
      tools: [],
      calls: 0,
      failedCalls: 0,
      outcome: "ok",
      startedAt,
      durationMs: null,
    };
    await traces.import([{ summary, detail: { calls: [] } }] as any);
    const large = [];
    for (let count = 0; count < 8; count++) {
      large.unshift(record({ result: "x".repeat(240_000) }));
      await traces.totals();
    }
    await traces.prune({ days: 4, megabytes: 100 });
    expect(await ids({})).toEqual([...large, summary.id]);
    await traces.prune({ days: 2, megabytes: 100 });
    expect(await ids({})).toEqual(large);
    await traces.prune({ days: 2, megabytes: 1 });
    expect(await ids({})).toEqual(large.slice(0, 4));
    expect((await traces.totals()).bytes).toBeLessThan(1024 * 1024);
  });
});
