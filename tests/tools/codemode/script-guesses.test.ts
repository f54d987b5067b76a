import { afterAll, expect, test } from "vitest";
import { ToolyardError } from "../../../server/domain/errors.ts";
import { textResult } from "../../../server/domain/tools.ts";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { createEnvironment, printed } from "./script-environment.ts";

const runner = new ScriptRunner();
afterAll(() => runner.sandbox.close());

const PAGES = [
  { rows: [{ owner: "Ada Private" }], next: "p2" },
  { rows: [{ owner: null }], next: null },
];
const SHAPE = "{ data: { rows: { owner: null | string }[]; next: null | string } }";
const BOTH_PAGES = "const r = await tools.shop.list_orders({ page: 0 }); await tools.shop.list_orders({ page: 1 });\n";

function session(more = {}) {
  const handlers = {
    list_orders: async ({ page }) => textResult(JSON.stringify(PAGES[page])),
    refund: async () => ({}),
  };
  const environment = createEnvironment({ handlers, shownToModel: new Map(), ...more });
  return { environment, show: async (code) => printed(await runner.run(code, environment)) };
}

test.each([
  "return r.data.orders.length",
  "return JSON.parse(r.content[0].text).orders ?? []",
  "",
  "return r.data.rows.length",
  'text(api("shop", "orders"))',
])("after `%s` the model gets the shape of all pages, without a value or a further call", async (code) => {
  const { environment, show } = session();
  const output = await show(BOTH_PAGES + code);
  expect(output).toContain(SHAPE);
  expect(output).not.toContain("Private");
  expect(environment.calls).toHaveLength(2);
});

test("a script in Pi's style that works gets nothing added", async () => {
  expect(await session().show(`${BOTH_PAGES}return JSON.parse(r.content[0].text).next`)).toBe("p2");
});

test("a program gets shapes only with a failure", async () => {
  const { show } = session({ shownToModel: undefined });
  expect(await show(`${BOTH_PAGES}return r.data.next`)).toBe("p2");
  expect(await show(`${BOTH_PAGES}return r.data.a.b`)).toContain(SHAPE);
});

test("a signature and a shape are told once, and the shape again when it has changed", async () => {
  let type = "First";
  const { show } = session({ learnedResultType: () => type });
  const code = `${BOTH_PAGES}return r.data.next`;
  expect(await show(code)).toContain(`// Does list_orders. …\ntools.mcp__shop__list_orders(`);
  expect(await show(code)).toBe("p2");
  type = "Second";
  expect(await show(code)).toBe(`p2\n// What the calls gave:\nmcp__shop__list_orders → ${SHAPE}`);
});

test("data that was printed is not described too", async () => {
  expect(await session().show(`text(api("shop")); ${BOTH_PAGES}return r.data`)).not.toContain("What the calls gave");
});

test("a wrong name brings that server's nearest tools", async () => {
  const { show } = session({ call: () => Promise.reject(new ToolyardError("unknown_tool", "Unknown tool")) });
  expect(await show("await tools.mcp__shop__orders()")).toMatch(
    /tools\.mcp__shop__list_orders\(.*\n.*Also in shop: refund/,
  );
});

test("shapes take no room from the output, and hide no error", async () => {
  const start = `// @options: {"max_output_tokens": 10}\n${BOTH_PAGES}`;
  const fitting = await session().show(`${start}return r.data.next.repeat(20)`);
  expect(fitting).toMatch(/^(p2){20}\n\/\/ What the calls gave/);
  const failed = await session().show(`${start}text("x".repeat(99)); r.data.a.b`);
  expect(failed).toMatch(/tokens truncated…x+\n\n\[Kept\]\nScript error:\nTypeError.*\n {2}at line 3/);
});

test("a very long error is cut and kept, as output is", async () => {
  const shown = await session().show(`// @options: {"max_output_tokens": 100}\nthrow new Error("x".repeat(1e6))`);
  expect(shown).toMatch(/Script error:\nError: x+…\d+ tokens truncated….*\[Kept\]$/s);
  expect(shown.length).toBeLessThan(1000);
});
