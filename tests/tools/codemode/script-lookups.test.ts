import { afterAll, describe, expect, test } from "vitest";
import { Catalog } from "../../../server/tools/catalog/catalog.ts";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { inlineDeclarations } from "../../../server/tools/codemode/tool-declarations.ts";
import { createEnvironment, printed, serverWith } from "./script-environment.ts";

const runner = new ScriptRunner({ workers: 4 });
afterAll(() => runner.sandbox.close());

const show = async (code, environment = createEnvironment()) => printed(await runner.run(code, environment));
const manyTools = (count) =>
  Array.from({ length: count }, (_, index) => ({
    name: `tool_${index}`,
    description: `Summary. ${"Detail. ".repeat(40)}`,
  }));

/** The shop, and a `docs` server that lists its tool only when `connect` is called. */
function withConnectingServer() {
  const shop = serverWith("shop", [{ name: "echo" }]);
  let catalog = new Catalog([shop, serverWith("docs", [], { listed: false })]);
  const { promise, resolve } = Promise.withResolvers<void>();
  const waits = [];
  const environment = createEnvironment({
    catalog: () => catalog,
    waitForServers: (names) => (waits.push(names), promise),
  });
  function connect() {
    catalog = new Catalog([shop, serverWith("docs", [{ name: "find_page" }])]);
    resolve();
  }
  return { environment, waits, connect };
}

describe("a lookup without await", () => {
  test.each([
    ['return searchTools("add").map((tool) => tool.name)', '["mcp__shop__add"]'],
    [
      'const found = searchTools("echo"); return [found.length, Array.isArray(found), [...found].length, Object.keys(found)]',
      '[2,true,2,["0","1"]]',
    ],
    ['const [{ name }] = searchTools({ query: "add" }); return name', "mcp__shop__add"],
    ['return describeNamespace("shop").tools.length', "7"],
    ['return { ...describeNamespace("shop") }.name', "mcp__shop"],
    ['return describeTool("add").split("\\n")[0]', "Does add. More about it."],
    ['text(describeTool("nope"))', "undefined"],
    ['return searchTools("add").then((found) => found.length)', "1"],
    ['const found = searchTools("add"); found.length; return (await found).length', "1"],
    ["return searchTools(5).catch((error) => error.message)", "searchTools() needs a query string."],
  ])("%s", async (code, expected) => expect(await show(code)).toBe(expected));

  test.each([
    'text(api("shop"))',
    'return `${api("shop")}`',
    'return "" + api("shop")',
    'return JSON.parse(JSON.stringify([api("shop")]))[0]',
  ])("%s gives the awaited answer", async (code) =>
    expect(await show(code)).toBe(await show('return await api("shop")')),
  );
});

test("a lookup is traced once, with its line", async () => {
  const environment = createEnvironment();
  await show('\nconst found = searchTools("add");\nfound.length; found[0]; await found', environment);
  expect(environment.lookups).toMatchObject([
    { name: "searchTools", args: ["add"], line: 2, result: [{ name: "mcp__shop__add" }] },
  ]);
});

describe("a server that is still connecting", () => {
  test.each([
    'return api("docs")',
    'text(api("docs.find_page"))',
    'return describeTool("find_page")',
    "return ALL_TOOLS",
    "return Object.keys(tools)",
  ])("is awaited by %s", async (code) => {
    const { environment, waits, connect } = withConnectingServer();
    const answer = show(code, environment);
    await expect.poll(() => waits.length).toBe(1);
    connect();
    expect(await answer).toContain("mcp__docs__find_page");
  });

  test("is not awaited by a lookup of another", async () => {
    expect(await show('return api("shop", "shop.echo")', withConnectingServer().environment)).toContain(
      "mcp__shop__echo",
    );
  });

  test("holds up no other script, however many look it up", async () => {
    const { environment, waits, connect } = withConnectingServer();
    const awaited = Array.from({ length: 20 }, () => show('return await api("docs")', environment));
    const blocking = [];
    for (let count = 1; count <= 8; count++) {
      blocking.push(show('text(api("docs"))', environment));
      await expect.poll(() => waits.length).toBe(20 + count);
    }
    expect(await show("return 1")).toBe("1");
    connect();
    for (const answer of await Promise.all(awaited)) expect(answer).toContain("find_page");
    expect(await blocking[0]).toContain("find_page");
    expect(await blocking[7]).toContain("Put await in front");
  });

  test("does not hold a blocked script past its deadline", async () => {
    const code = '// @options: {"timeout_ms": 300}\ntext(api("docs"))';
    expect((await runner.run(code, withConnectingServer().environment)).failure.kind).toBe("timeout");
  });
});

describe("api()", () => {
  test("prints its header once for a script, and a tool once for a call", async () => {
    const answer = await show('text(api("shop", "add", { query: "add" })); text(api("shop", "explode"))');
    expect(answer.match(/Real shapes come back/g)).toHaveLength(1);
    expect(answer.match(/tools\.mcp__shop__add\(/g)).toHaveLength(1);
  });

  test.each([
    [10, "Detail.\n"],
    [50, "// Summary. …\n"],
    [150, "\ntools.mcp__big__tool_83(Record<string, unknown>)\ntools."],
    [5000, "tool_0, tool_1, "],
  ])("fits a namespace of %i tools", async (count, expected) => {
    const answer = await show(
      'return api("big")',
      createEnvironment({ servers: [serverWith("big", manyTools(count))] }),
    );
    expect(answer).toContain(expected);
    expect(answer.length).toBeLessThan(9000);
  });

  test("with no argument shows all tools when they fit, and otherwise the namespaces", async () => {
    expect(await show("return api()")).toContain("tools.mcp__shop__add(");
    const servers = [serverWith("big", manyTools(500), { description: "Lots" })];
    expect(await show("return api()", createEnvironment({ servers }))).toMatch(
      /^\/\/ mcp__big \(500 tools\): Lots\n\/\/ Next/,
    );
  });

  test("searches for anything else, and names the namespaces when nothing matches", async () => {
    expect(await show('return api("please explode")')).toMatch(/Does explode[^]*Also in shop: echo\(\), add\(\)/);
    expect(await show('return api("zebra")')).toContain("Namespaces: mcp__shop");
  });

  describe("with a query after a server", () => {
    const servers = [
      serverWith("web", [{ name: "create_page" }, { name: "click" }]),
      serverWith("wiki", [{ name: "create_page" }, { name: "search", inputSchema: { properties: { text: {} } } }]),
    ];
    const ask = (args) => show(`return api(${args})`, createEnvironment({ servers }));

    test.each(['"wiki", "create page"', '"wiki", "create_page"', '{ namespace: "wiki", query: "create" }'])(
      "%s stays in that server, and names the rest",
      async (args) => {
        const answer = await ask(args);
        expect(answer).toMatch(/tools\.mcp__wiki__create_page\(.*\n\/\/ Also in wiki: search\(text\?\)$/);
        expect(answer).not.toContain("web");
      },
    );

    test("looks elsewhere when nothing fits", async () => {
      expect(await ask('"wiki", "click it"')).toMatch(/Nothing in mcp__wiki.*Elsewhere:\ntools\.mcp__web__click\(/);
    });

    test("takes several servers, each with its queries", async () => {
      const declared = (await ask('"wiki", "search", "web", "create", "click"')).match(/(?<=tools\.mcp__)\w+/g);
      expect(declared).toEqual(["wiki__search", "web__create_page", "web__click"]);
    });
  });

  test("says why a server has no tools", async () => {
    const servers = [serverWith("docs", [], { listed: false })];
    const environment = createEnvironment({ servers, serverProblem: () => "It needs\na sign-in" });
    expect(await show('return api("docs")', environment)).toBe("// mcp__docs (not connected: It needs a sign-in)");
  });
});

test.each(['api("files")', 'describeTool("read")', 'searchTools("read")', "ALL_TOOLS"])(
  "%s shows a learned type only where the schema is no use",
  async (lookup) => {
    const showFor = (properties) => {
      const servers = [serverWith("files", [{ name: "read", outputSchema: { type: "object", properties } }])];
      return show(`return ${lookup}`, createEnvironment({ servers, learnedResultType: () => "Learned" }));
    };
    expect(await showFor({ content: { type: "string" } })).toContain("Learned");
    expect(await showFor({ size: { type: "number" } })).toContain("{ data: { size?: number } }");
  },
);

test("lookups are bounded in number and size", async () => {
  expect(await show('for (;;) await describeTool("add")')).toContain("may make 1,000 lookups");
  expect(await show('await api("x".repeat(20000))')).toContain("may have 10,000 characters");
});

test("inline declarations keep to the budget and give every server a turn", () => {
  const tools = [serverWith("big", manyTools(100)), serverWith("small", manyTools(1))].flatMap(
    (server) => server.tools,
  );
  const text = inlineDeclarations(tools, 200);
  expect(text.length).toBeLessThanOrEqual(800);
  expect(text).toMatch(/mcp__big__tool_1\([^]*mcp__small__tool_0\(/);
  expect(inlineDeclarations(tools, 0)).toBe("");
  expect(inlineDeclarations(tools, 1e6).match(/^tools\./gm)).toHaveLength(101);
});
