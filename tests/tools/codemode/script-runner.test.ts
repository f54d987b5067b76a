import { afterAll, describe, expect, test } from "vitest";
import { attempt } from "../../../server/domain/errors.ts";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { createEnvironment, printed } from "./script-environment.ts";

const runner = new ScriptRunner();
afterAll(() => runner.sandbox.close());

const run = (code, environment = createEnvironment(), signal = undefined) => runner.run(code, environment, signal);
const failureOf = async (code) => (await run(code)).failure;
async function valueOf(code, environment = createEnvironment()) {
  const outcome = await run(code, environment);
  expect(outcome.failure).toBeUndefined();
  return attempt(() => JSON.parse(printed(outcome))) ?? printed(outcome);
}

describe("tool calls", () => {
  test("reach the environment as spelled, with their line", async () => {
    const environment = createEnvironment();
    const code = [
      "```ts",
      '// @options: {"timeout_ms": 50000}',
      "interface Sum { a: number;",
      "  b: number }",
      "const add = (sum: Sum) => tools.MCP.Shop.add(sum);",
      "await Promise.all([",
      "  tools['shop__echo'](),",
      "  add({ a: 1, b: 2 }),",
      "]);",
      "```",
    ];
    await run(code.join("\n"), environment);
    expect(environment.calls).toMatchObject([
      { name: "shop__echo", args: undefined, line: 7 },
      { name: "MCP.Shop.add", args: { a: 1, b: 2 }, line: 5 },
    ]);
  });

  test("may be named like a function's own members", async () => {
    const environment = createEnvironment({ handlers: { apply: async () => 1, name: async () => 2 } });
    expect(await valueOf("return [await tools.shop.apply({}), await tools.shop.name({})]", environment)).toEqual([
      1, 2,
    ]);
  });

  test("do not read the catalog, so their cost cannot depend on its size", async () => {
    const environment = createEnvironment({ catalog: () => expect.unreachable(), call: async () => 5 });
    expect(await valueOf("return tools.mcp__shop__echo({})", environment)).toBe(5);
  });

  test.each([
    ["returns", "tools.shop.hang()"],
    ["throws", "tools.shop.hang(); throw 1"],
    ["times out", '// @options: {"timeout_ms": 1000}\nawait tools.shop.hang()'],
  ])("are aborted when the script %s", async (_how, code) => {
    const environment = createEnvironment();
    await run(code, environment);
    expect(environment.calls[0].signal.aborted).toBe(true);
  });

  test("are aborted when the caller cancels", async () => {
    const [environment, controller] = [createEnvironment(), new AbortController()];
    const outcome = run('text("so far"); await tools.shop.hang()', environment, controller.signal);
    await expect.poll(() => environment.calls.length).toBe(1);
    controller.abort();
    expect((await outcome).failure.kind).toBe("cancelled");
    expect(printed(await outcome)).toMatch(/^so far\n[^]*shop.hang \(cancelled\)/);
    expect(environment.calls[0].signal.aborted).toBe(true);
  });

  test("may together bring more than the script's memory, if it drops each result", async () => {
    const result = { text: "x".repeat(4e6) };
    const code = "return Promise.all(Array.from({ length: 70 }, () => tools.large().then(({ text }) => text.length)))";
    expect(await valueOf(code, createEnvironment({ call: async () => result }))).toEqual(Array(70).fill(4e6));
  });

  test("cannot start another script", async () => {
    expect((await failureOf('await tools.codemode({ code: "1" })')).message).toContain("cannot start another script");
  });

  test("reject, and the script goes on, when a result cannot be JSON", async () => {
    const environment = createEnvironment({ call: async () => ({ size: 1n }) });
    expect(await valueOf("return tools.x().catch((e) => e.message)", environment)).toContain("cannot be passed");
  });
});

describe("a missing await", () => {
  test.each([
    "tools.shop.echo({}).content",
    "const { content } = tools.shop.echo({})",
    "text(tools.shop.echo({}))",
    "`${tools.shop.echo({})}`",
    "JSON.parse(tools.shop.echo({}))",
    "for (const x of tools.shop.echo({})) text(x)",
    "await tools.shop.echo({}).content[0].text",
    "await tools.shop.echo({ inner: tools.shop.echo({}) })",
    "store('r', tools.shop.echo({}))",
    "text([1].map(async (n) => await tools.shop.echo({ n })))",
  ])("is named in %s", async (code) => {
    expect(await failureOf(`\n${code}`)).toMatchObject({ line: 2, message: expect.stringContaining("Missing await") });
  });

  test("is named in a returned list of calls", async () => {
    const failure = await failureOf("const all = [1, 2].map((n) => tools.shop.echo({ n }));\nreturn all");
    expect(failure).toMatchObject({ line: 1, message: expect.stringContaining("Promise.all") });
  });
});

describe("an error", () => {
  test("of Promise.any names its causes", async () => {
    const { message } = await failureOf("await Promise.any([tools.shop.explode(), Promise.reject(7)])");
    expect(message).toMatch(/^AggregateError: Error: The till is on fire; 7\n/);
  });

  test.each([
    ["const cart = {};\nconst total = 1 + cart.items.length;", 2, "at line 2: const total = 1 + cart.items.length;"],
    ["const cart = { items: 3 };\ncart.items.map(String).join();", 2, "cart.items.map is not a function"],
    ["const cart = {}; text(cart.total(1))", 1, "cart.total is not a function"],
    ["function check() {\n  throw new Error('no');\n}\ncheck();", 2, "from line 4: check();"],
    ["\n\nawait tools.shop.explode();", 3, "Error: The till is on fire\n  at line 3"],
    ["```ts\nconst a: number = 1;\nnull!.b;\n```", 3, "at line 3: null!.b;"],
    ["const a: number = 1;\nconst b = ;", 2, "SyntaxError"],
    ["if (true) {\n  text(1);\n", 2, "SyntaxError"],
    ["const { a } = {}.nope;\nconst { b } = {};", 1, "cannot convert"],
    ["const { a } = JSON.parse('{}');\n\n// Why\nconst [b] = a;", 4, "at line 4: const [b] = a;"],
    ["Object.keys(undefined);\nconst { b } = {};", 1, "cannot convert"],
    ["JSON.parse('[FILE] a')", 1, "not JSON"],
    ["const fs = require('fs')", 1, "no modules"],
    ["import fs from 'fs'", 1, "no modules"],
    ["await fetch('x')", 1, "no network"],
    ["await new Promise((done) => setTimeout(done, 5))", 1, "no timers"],
    ["await mcp__shop__echo({})", 1, "await tools.mcp__shop__echo("],
    ["await mcp__shop.echo({})", 1, "await tools.mcp__shop__echo("],
    ["text(await shop.add({}))", 1, "await tools.mcp__shop__add("],
    ["await echo({})", 1, "await tools.mcp__shop__echo("],
    ["await tools.mcp__shop__slow-echo({})", 1, "await tools.mcp__shop__slow_echo("],
    ["await mcp__till__open({})", 1, "members of tools"],
    ["await tools.api('shop')", 1, "api is a global"],
    ["await tools.tool_search({ query: 'add' })", 1, "search with api("],
    ["JSON.parse(await tools.shop.refuse())", 1, "r.data is parsed"],
    ["const text = 'a';\ntext(text);", 2, "variable text hides the global"],
    ["const api = await api()", 1, "hides the global"],
  ])("in %j points at line %i", async (code, line, words) => {
    expect(await failureOf(code)).toMatchObject({ kind: "script", line, message: expect.stringContaining(words) });
  });

  test("quotes the failing part of a very long line", async () => {
    const { message } = await failureOf(`${"text;".repeat(500)}missing.name;${"text;".repeat(500)}`);
    expect(message).toContain("missing.name");
    expect(message.length).toBeLessThan(400);
  });

  test("shows the isError result that the script tripped over", async () => {
    const outcome = await run("JSON.parse((await tools.shop.refuse()).content[0].text)");
    expect(printed(outcome)).toContain("shop.refuse resolved with isError: No such order");
  });

  test("is reported even when the thrown value resists", async () => {
    expect((await failureOf("throw Object.create(null, { toJSON: { value() { throw 1 } } })")).kind).toBe("script");
  });
});

describe("TypeScript", () => {
  test.each([
    ["enum Size { S, M }\nreturn Size.M", 1],
    ["const ids = new Set<string>(['a']); return ids.size", 1],
    ["function first<T>(list: T[]): T { return list[0]! }\nreturn first([1] as const) satisfies number", 1],
    ["const [a, b, c] = [1, 2, 0]; return a<b && b>(c)", true],
  ])("runs: %j", async (code, expected) => expect(await valueOf(code)).toBe(expected));
});

describe("the store", () => {
  test("is not loaded for a script that does not use it", async () => {
    const environment = createEnvironment();
    await run("return 1", environment);
    expect(environment.storesLoaded).toEqual([]);
  });

  test("is loaded once, by its name, and reports only changes", async () => {
    const environment = createEnvironment({ stored: { a: "1", b: "2", c: "3" } });
    const code =
      '// @options: {"store": "mine"}\nstore("a", load("a") + 1); store("b", undefined); store("__proto__", null)';
    const { stored } = await run(code, environment);
    expect(stored.name).toBe("mine");
    expect(Object.entries(stored.changes)).toEqual([
      ["a", "2"],
      ["b", null],
      ["__proto__", "null"],
    ]);
    expect(environment.storesLoaded).toEqual(["mine"]);
  });

  test("works when it is reached indirectly", async () => {
    expect(await valueOf('return ["a"].map(load)', createEnvironment({ stored: { a: "1" } }))).toEqual([1]);
  });
});

test("a source past the limit is refused", async () => {
  expect(await failureOf(`return 1${" ".repeat(1024 * 1024)}`)).toMatchObject({ kind: "limit" });
});

test("a saved script gets its arguments, and the next script does not", async () => {
  expect(await valueOf("return args.n", createEnvironment({ args: { n: 4 } }))).toBe(4);
  expect(await valueOf("return typeof args")).toBe("undefined");
});

test("output is shown even when its full text cannot be kept", async () => {
  const environment = createEnvironment({ keepFullOutput: async () => Promise.reject(new Error("disk full")) });
  expect(printed(await run('return "x".repeat(50000)', environment))).toMatch(/tokens truncated…x+\n\n.*disk full$/);
});

test("a script that replaces built-ins still gets its results out", async () => {
  const code = `JSON.stringify = JSON.parse = null; Array.prototype.push = Map.prototype.get = Promise.prototype.then = null;
    store("a", 1); text("out"); return await tools.shop.echo({ a: 1 })`;
  const outcome = await run(code);
  expect([printed(outcome).split("\n").at(-1), outcome.stored.changes]).toEqual(['{"a":1}', { a: "1" }]);
});

test.each([
  `const a = { d: new Date(5), m: new Map([[1, { b: [2] }]]), t: new Uint8Array([1, 2]), e: new TypeError("x") }; a.self = a;
   const c = structuredClone(a); return [c !== a, c.self === c, +c.d, c.m.get(1), c.m.get(1) !== a.m.get(1), [...c.t], c.e.name]`,
  "try { structuredClone({ f() {} }) } catch (e) { return e.name }",
  'return [btoa("é\\0"), atob("6QA=")]',
  'try { atob("*") } catch (e) { return e.name }',
  'const bytes = new TextEncoder().encode("€😀\\ud800"); return [[...bytes], new TextDecoder().decode(bytes.subarray(3))]',
  'return new TextDecoder("utf-16le").decode(new Uint16Array([8364]).buffer)',
  'const u = new URL("../b c?x=1#h", "https://example.com/a/z"); u.searchParams.append("y", "é &"); u.port = 81; return [u, u.origin, `${u}`]',
  'const u = new URL("https://example.com/?a=1"); const p = u.searchParams; u.search = "b=2"; return [...p]',
  'try { new URL("nope") } catch (e) { return [e instanceof TypeError, URL.canParse("a:b")] }',
  'const p = new URLSearchParams({ b: 1, a: "x y" }); p.append("b", 2); p.sort(); return [`${p}`, p.getAll("b"), p.get("z"), p.size, [...p.keys()]]',
  "const order = []; queueMicrotask(() => order.push(1)); order.push(0); await null; return order",
  "return Array.fromAsync((async function* () { yield 1; yield 2 })(), async (n, i) => n + i)",
  "return [performance.now() >= 0, crypto.randomUUID().length]",
])("web globals behave as in Node: %s", async (code) => {
  const inNode = await new Function(`return (async () => { ${code} })()`)();
  expect(await valueOf(code)).toEqual(JSON.parse(JSON.stringify(inNode)));
});
