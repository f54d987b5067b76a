import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { ScriptRunner } from "../../../server/tools/codemode/script-runner.ts";
import { parseJson } from "../../../server/domain/json.ts";
import { describeShape, learnShape } from "../../../server/domain/result-shape.ts";
import { createEnvironment, printed } from "./script-environment.ts";

// One worker, so that scripts which run together are parked.
const runner = new ScriptRunner({ workers: 1 });
afterAll(() => runner.sandbox.close());

const ID = "9007199254740993";
const resultOf = (json) => ({ content: [{ type: "text", text: json }], structuredContent: parseJson(json) });

/** `tools.get()` gives the JSON as text and as structuredContent. `sent` is the JSON that `tools.put` got. */
async function run(code, json = `{"id":${ID}}`, more = {}) {
  const sent = [];
  const handlers = { get: async () => resultOf(json), put: async (args) => void sent.push(JSON.stringify(args)) };
  const outcome = await runner.run(code, createEnvironment({ handlers, ...more }));
  return { ...outcome, sent, text: printed(outcome) };
}

const SOURCES = {
  structuredContent: "(await tools.get()).structuredContent.id",
  "JSON.parse": "JSON.parse((await tools.get()).content[0].text).id",
  "text that the script built": 'JSON.parse("90071992" + "54740993")',
  "a literal": ID,
  "a literal with separators, in TypeScript": "(9_007_199_254_740_993 as number)",
  "a saved script's arguments": "args.id",
  "the store": 'load("id")',
  "a clone": `structuredClone(JSON.parse(JSON.stringify([${ID}])))[0]`,
};

test.each(Object.entries(SOURCES))("an id from %s prints and passes on exactly", async (_from, source) => {
  const code = `const id = ${source};
    await tools.put({ id, list: [-id] }); store("kept", { id });
    text(id); text(\`\${id}\` + " " + id); text(JSON.stringify({ id })); console.log(id, [id]);
    return [id, id === ${ID}, id === 9007199254740992]`;
  const { text, sent, stored } = await run(code, undefined, { args: parseJson(`{"id":${ID}}`), stored: { id: ID } });
  expect(text.split("\n").filter((line) => !/^(==>|<)/.test(line))).toEqual([
    ID,
    `${ID} ${ID}`,
    `{"id":${ID}}`,
    `[${ID},true,false]`,
    `${ID} [${ID}]`,
  ]);
  expect(sent).toEqual([`{"id":${ID},"list":[-${ID}]}`]);
  expect(stored.changes).toEqual({ kept: `{"id":${ID}}` });
});

const largeInteger = fc.oneof(
  fc.bigInt({ min: 2n ** 53n, max: 2n ** 53n + 2000n }),
  fc.bigInt({ min: 2n ** 53n, max: 2n ** 64n }),
  fc.bigInt({ min: 2n ** 64n, max: 2n ** 256n }),
  fc.tuple(fc.bigInt(16n, 30n), fc.bigInt(-3n, 3n)).map(([power, off]) => 10n ** power + off),
);
const signed = fc.tuple(largeInteger, fc.boolean()).map(([value, negative]) => (negative ? -value : value));

test("any JSON keeps its values, by either way in and out", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      signed.map((integer) => JSON.rawJSON(`${integer}`)),
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
      fc.tuple(fc.constantFrom("", '"', "\\", ": ", "#", "\0", "\ud800"), signed).map(([a, n]) => `${a}${n},${a}`),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.oneof(fc.string(), signed.map(String)), tie("value"), { maxKeys: 3 }),
    ),
  }));
  const code = `const { content, structuredContent } = await tools.get(); const parsed = JSON.parse(content[0].text);
    await tools.put(structuredContent); await tools.put(parsed); return parsed`;
  await fc.assert(
    fc.asyncProperty(value, fc.constantFrom(0, 2), async (inner, indent) => {
      const { sent, text } = await run(code, JSON.stringify({ inner }, null, indent));
      expect([...sent, text]).toEqual(Array(3).fill(JSON.stringify({ inner })));
    }),
    { seed: 15, numRuns: 300 },
  );
});

test("an id that was made a number arrives as itself or not at all", async () => {
  const conversion = fc.constantFrom(
    "Number(id)",
    "+id",
    "parseInt(id)",
    "parseFloat(id)",
    "id * 1",
    "+`${BigInt(id)}`",
  );
  const source = fc.constantFrom("typed", "(await tools.get()).structuredContent.id");
  await fc.assert(
    fc.asyncProperty(signed, conversion, source, async (id, convert, from) => {
      const code = `const id = ${from === "typed" ? `"${id}"` : from}; await tools.get(); await tools.put({ id: ${convert} })`;
      // The neighbour parks it between its calls.
      const [{ sent, failure }] = await Promise.all([
        run(code, from === "typed" ? "{}" : `{"id":"${id}"}`),
        run("await tools.get()"),
      ]);
      if (failure)
        return void expect([sent, failure.message]).toEqual([[], expect.stringContaining("may have lost digits")]);
      const [, whole, fraction = "", power = "0"] = /(-?\d+)(?:\.(\d+))?(?:e\+(\d+))?/.exec(sent[0]);
      expect(BigInt(whole + fraction) * 10n ** BigInt(Number(power) - fraction.length)).toBe(id);
    }),
    { seed: 15, numRuns: 300 },
  );
});

test.each([
  "await tools.put({ id: 2 ** 53 + 1 })",
  "await tools.put({ id: Number((await tools.get()).structuredContent.id) + 2 })",
  `await tools.put({ other: 1n, id: Number("${ID}") })`,
  `await tools.put({ id: ${ID} * 1 })`,
  `await tools.put(JSON.parse('{"id":${ID}.0}'))`,
  "await tools.put({ id: 0x20000000000001 })",
  `store("k", { id: Number("${ID}") })`,
])("a rounded id is refused, with its line: %s", async (code) => {
  const { sent, failure } = await run(`\n${code}`);
  expect(sent).toEqual([]);
  expect(failure).toMatchObject({ line: 2, message: expect.stringMatching(/at "id" is beyond 2\^53.*BigInt\(text\)/) });
});

test.each([
  "1e21",
  "6.02e23",
  "-1.5e18",
  "1.2345678901234567e18",
  "Number.MAX_VALUE",
  "2 ** 100",
  "1000000000000000000",
  "1799070885123 * 1e6",
  "1799070885123 * 1e6 - 7e6",
  "(1799070885123 / 1000) * 1e9",
])("the quantity %s is an argument, and is still a number when it is loaded", async (source) => {
  const { sent, stored } = await run(`const n = ${source}; await tools.put({ n }); store("n", n)`);
  expect(sent).toEqual([JSON.stringify({ n: eval(source) })]);
  const later = await run('await tools.put({ n: load("n") }); return typeof load("n")', "0", {
    stored: stored.changes,
  });
  expect([later.sent, later.text]).toEqual([sent, "number"]);
});

test.each(["id + 1", "id / 1e6", "Math.max(id, 1)", "+id", `${ID} + 1`])("%s fails with a hint", async (source) => {
  const { failure } = await run(`const id = ${SOURCES.structuredContent};\nreturn ${source}`);
  expect(failure).toMatchObject({ line: 2, message: expect.stringContaining("id + 1n") });
});

test("ids can be added to, and sorted by their difference", async () => {
  const code = `const ids = (await tools.get()).structuredContent;
    return [ids[0] + 1n, ids.toSorted((a, b) => a - b), ids.sort((a, b) => b - a), ["b", "a"].sort()]`;
  expect((await run(code, `[${ID},9007199254740992]`)).text).toBe(
    `[9007199254740994,[9007199254740992,${ID}],[${ID},9007199254740992],["a","b"]]`,
  );
});

test.each([`[${ID}, 9007199254740992]`, `["${ID}", "9007199254740992"].map(BigInt)`])(
  "so can ids that no result held: %s",
  async (ids) => expect((await run(`return ${ids}.sort((a, b) => a - b)`)).text).toBe(`[9007199254740992,${ID}]`),
);

describe("JSON's other arguments", () => {
  test.each([
    [`JSON.stringify({ a: [${ID}] }, null, 1)`, `{\n "a": [\n  ${ID}\n ]\n}`],
    [`JSON.stringify({ a: ${ID}, b: 1 }, ["a"])`, `{"a":${ID}}`],
    [`JSON.stringify([${ID}], (_, v) => (typeof v === "bigint" ? \`\${v}\` : v))`, `["${ID}"]`],
    [`JSON.stringify([${ID}, 1], (_, v) => (v === 1 ? 2 : v))`, `[${ID},2]`],
    [
      `((seen) => JSON.stringify([{ a: ${ID} }], (_, v) => (seen.has(v) ? "again" : (seen.add(v), v))))(new Set())`,
      `[{"a":${ID}}]`,
    ],
    [`JSON.parse("[${ID}, 1]", (k, v) => (k ? typeof v : v))`, '["bigint","number"]'],
  ])("%s", async (source, expected) => expect((await run(`return ${source}`)).text).toBe(expected));

  test.each([`{${ID}: 1}`, `[0${ID}]`, `[${ID}]\\0`, `[${ID} ${ID}]`])("%s is still no JSON", async (json) => {
    expect((await run(`JSON.parse('${json}')`)).failure.message).toMatch(/^SyntaxError[^]*not JSON/);
  });
});

test.each([
  `return [" ${ID} ", \` ${ID} \`, \`\${1}${ID}\${2}\`, / ${ID} /.source, { ${ID}: 1, a: 9007199254740991 }.a] // ${ID} `,
  "let seed = 7; seed = (seed * 6364136223846793005) % 18446744073709551616; return seed / 9007199254740992",
  "const WEI = 1000000000000000000; return [5e18 / WEI, 0.12345678901234567890, 12345678901234567890.5 > 1]",
  'return JSON.parse("[9007199254740991, 1e18, 0.30000000000000004, 1234567890123456789e-3]").map((n) => n / 1e9)',
])("other numbers and digits are as in Node: %s", async (code) => {
  expect((await run(code)).text).toBe(JSON.stringify(new Function(code)()));
});

test("a text past the limit on arguments keeps its ids too", async () => {
  expect((await run(`return JSON.parse(\`["\${"x".repeat(9e6)}", ${ID}]\`)[1]`)).text).toBe(ID);
});

test("a learned shape says which fields are BigInts", () => {
  const shape = describeShape(learnShape(undefined, resultOf(`{"id":${ID},"price":1.0}`) as never));
  expect(shape.match(/\{ id: bigint; price: number \}/g)).toHaveLength(1);
});
