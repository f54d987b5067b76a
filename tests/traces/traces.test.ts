import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MASK } from "../../server/domain/secrets.ts";
import { READ_FIRST_TRACES } from "../../server/store/trace-index.ts";
import { VALUE_MAX_CHARS } from "../../server/traces/payloads.ts";
import { onBothDatabases } from "../support/store.ts";
import { tracesOn } from "./kit.ts";

onBothDatabases((openStore) => {
  const setUp = async () => tracesOn(await openStore());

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
      // A client of its own keeps it from sharing an entry of the index.
      const id = record({ client: `c${age}`, args: { word: matches ? `orchard${age}` : "orchid preorchard" } });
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

  test("a secret of digits is masked where it is sent as a number", async () => {
    const { traces, masker, record } = await setUp();
    masker.add("84629173");
    const id = record({ args: { pin: 84629173 }, result: { pin: 84629173, order: 1846291730 } });
    const [call] = (await traces.get(id))!.detail.calls;
    expect([call!.args!.value, call!.result!.value]).toEqual([{ pin: MASK }, { pin: MASK, order: 1846291730 }]);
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

  test("a server and a tool together mean one call, and Succeeded leaves out a script with a failed call", async () => {
    const { script, ids } = await setUp();
    const crossed = script([
      { server: "shop", tool: "read" },
      { server: "git", tool: "log" },
    ]);
    const failing = script([{ server: "shop", tool: "log", failure: { code: "tool_error", message: "no" } }]);
    expect(await ids({ server: "shop" })).toEqual([failing, crossed]);
    expect(await ids({ server: "shop", tool: "log" })).toEqual([failing]);
    expect(await ids({ server: "git", tool: "read" })).toEqual([]);
    expect(await ids({ outcome: "ok" })).toEqual([crossed]);
    expect(await ids({ outcome: "error" })).toEqual([failing]);
  });

  test("text finds the error and the arguments of every failed call, even past the limit of calls", async () => {
    const { script, ids } = await setUp();
    const fine = Array.from({ length: 1000 }, (_, index) => ({ args: { index } }));
    const failed = (path: string, message: string) => ({ args: { path }, failure: { code: "tool_error", message } });
    const id = script([...fine, failed("first", "quota"), ...fine, failed("ledger.csv", "Permission denied")], {
      failure: { code: "script", message: "gave up" },
    });
    for (const text of ["first", "quota", "ledger", "permission den", "gave up"])
      expect(await ids({ text })).toEqual([id]);
  });

  test("folder, session and key label find a person's own traces, and are hidden from a manager", async () => {
    const { traces, record, ids } = await setUp();
    const place = { scopeId: "project", folder: "/home/one/shop", session: "s1", keyLabel: "laptop" };
    const own = record(place);
    const theirs = record({ ...place, userId: "two" });
    record({ folder: "/home/one", session: "s2" });
    for (const filter of [{ folder: place.folder }, { session: "s1" }, { keyLabel: "laptop" }])
      expect(await ids(filter, "one", ["project"])).toEqual([own]);
    expect(await traces.list({ scopeId: "project", limit: 5 }, "one", ["project"])).toMatchObject([
      { id: theirs, folder: undefined, session: undefined, keyLabel: undefined },
      { id: own, ...place },
    ]);
  });

  test("any mix of filters lists just what a plain reading of the traces does", async () => {
    const { script, ids } = await setUp();
    const name = fc.constantFrom("a", "b", "c");
    const call = fc.record({ server: name, tool: name, fails: fc.boolean() });
    const made = (
      await fc.sample(
        fc.record({ client: name, folder: name, session: name, calls: fc.array(call, { maxLength: 3 }) }),
        {
          seed: 1,
          numRuns: 45,
        },
      )
    )
      .map(({ calls, ...start }) => {
        const failure = { code: "tool_error", message: "no" };
        const traced = calls.map(({ fails, ...called }) => ({ ...called, failure: fails ? failure : undefined }));
        return {
          ...start,
          calls,
          outcome: calls.some(({ fails }) => fails) ? "error" : "ok",
          id: script(traced, {}, start),
        };
      })
      .reverse();
    const filters = fc.record(
      { client: name, folder: name, session: name, server: name, tool: name, outcome: fc.constantFrom("ok", "error") },
      { requiredKeys: [] },
    );
    for (const filter of (await fc.sample(filters, { seed: 2, numRuns: 40 })).flatMap(({ server, tool, ...rest }) => [
      { server, tool },
      rest,
      { tool, ...rest },
    ]) as any[]) {
      const agrees = (thing: any, ...fields: string[]) =>
        fields.every((field) => !filter[field] || filter[field] === thing[field]);
      const expected = made.filter(
        (trace) =>
          agrees(trace, "client", "folder", "session", "outcome") &&
          (!(filter.server ?? filter.tool) || trace.calls.some((each) => agrees(each, "server", "tool"))),
      );
      expect(await ids(filter)).toEqual(expected.map(({ id }) => id));
    }
  });

  test("one trace is deleted alone, with its words and its share of the totals", async () => {
    const { traces, record, ids } = await setUp();
    const [first, second, third] = ["walrus", "narwhal", "walrus"].map((word) => record({ args: { word } }));
    const before = await traces.totals();
    await traces.delete((await traces.get(second))!.item);
    expect(await traces.get(second)).toBeUndefined();
    expect(await ids({ limit: 2 })).toEqual([third, first]);
    expect(await ids({ text: "narw" })).toEqual([]);
    expect((await traces.get(third))?.detail.calls[0].args?.value).toEqual({ word: "walrus" });
    expect(await traces.totals()).toEqual({ traces: 2, bytes: expect.closeTo((before.bytes * 2) / 3, -1) });
    const running = traces.begin({ kind: "script", userId: "one", scopeId: "one", client: "pi" });
    await expect(traces.delete(running.summary)).rejects.toThrow("still running");
  });

  test("pages and deletions stay exact among a burst of traces that are nearly alike", async () => {
    const { store, traces, record, ids } = await setUp();
    const word = fc.constantFrom("walrus", "walnut", "seal");
    const drawn = await fc.sample(
      fc.record({ client: fc.constantFrom("a", "b"), words: fc.array(word, { maxLength: 2 }), goes: fc.boolean() }),
      { seed: 3, numRuns: 300 },
    );
    let made = drawn.map((each) => ({ ...each, id: record({ client: each.client, args: each.words }) })).reverse();
    async function check() {
      for (const text of ["", "wal", "walr", "seal walnut"]) {
        const paged: number[] = [];
        for (let page; (page = await ids({ text, limit: 17, before: paged.at(-1) })).length > 0;) paged.push(...page);
        const matching = made.filter(
          ({ words }) => !text || text.split(" ").every((start) => words.some((each) => each.startsWith(start))),
        );
        expect(paged).toEqual(matching.map(({ id }) => id));
      }
    }
    await check();
    await store.traces.delete(made.filter(({ goes }) => goes).map(({ id }) => id));
    made = made.filter(({ goes }) => !goes);
    await check();
    expect((await traces.totals()).traces).toBe(made.length);
  });

  test("a write whose answer was lost is not counted twice, and no name stops the others", async () => {
    const { store, traces, record } = await setUp();
    const insert = store.traces.insert.bind(store.traces);
    vi.spyOn(store.traces, "insert").mockImplementationOnce((...args) =>
      insert(...args).then(() => Promise.reject(new Error("lost"))),
    );
    record({ client: "a\0\ud800", tool: "b\0", folder: "\0", args: { text: "\0" } });
    await traces.totals();
    expect((await traces.totals()).traces).toBe(1);
    expect(await traces.usage({ scopeId: "one", hours: 2 })).toMatchObject([{ calls: 1 }]);
  });
});
