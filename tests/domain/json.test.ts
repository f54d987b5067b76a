import * as fc from "fast-check";
import { expect, test } from "vitest";
import { schemaToType } from "../../server/domain/declarations.ts";
import { writeInPieces } from "../../server/domain/json-writer.ts";
import { parseJson } from "../../server/domain/json.ts";
import { parseLargeJson } from "../../server/domain/large-json.ts";
import { parseMessage } from "../../server/domain/messages.ts";
import { digestOf } from "../../server/domain/pins.ts";
import { forProgram, fromProgram } from "../../server/domain/program-values.ts";
import { typedValue } from "../support/typed-values.ts";

const SEED = { seed: 15, numRuns: 1000 };
const spelled = fc
  .tuple(typedValue, fc.constantFrom("", " ", "\t\r\n"))
  .map(([{ value }, indent]) => ({ compact: JSON.stringify(value), json: JSON.stringify(value, null, indent) }));

test("any JSON is written back with the digits that it had", async () => {
  await fc.assert(
    fc.property(spelled, ({ compact, json }) => void expect(JSON.stringify(parseJson(json))).toBe(compact)),
    SEED,
  );
});

test("a number that survives is a plain number", () => {
  expect(parseJson("[1, -2.5, 9007199254740991, 1e+21, 0.30000000000000004]")).toStrictEqual([
    1, -2.5, 9007199254740991, 1e21, 0.30000000000000004,
  ]);
});

test("reading in pieces gives the same value, wherever the cuts fall", async () => {
  await fc.assert(
    fc.asyncProperty(spelled, fc.integer({ min: 1, max: 40 }), async ({ compact, json }, pieceBytes) => {
      expect(JSON.stringify(await parseLargeJson(Buffer.from(json), pieceBytes))).toBe(compact);
    }),
    SEED,
  );
});

test("writing in pieces gives the same text, wherever the cuts fall", async () => {
  await fc.assert(
    fc.asyncProperty(spelled, fc.integer({ min: 1, max: 60 }), async ({ compact }, pieceChars) => {
      const value = { gone: undefined, list: [undefined, parseJson(compact)] };
      expect(await writeInPieces(value, pieceChars)).toBe(`{"list":[null,${compact}]}`);
    }),
    SEED,
  );
});

test("reading in pieces accepts damaged JSON only where JSON.parse does", async () => {
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", ",", "]", "}", '"', ":", "\\", " ", "[", "1"));
  await fc.assert(
    fc.asyncProperty(spelled, damage, fc.integer({ min: 1, max: 40 }), async ({ json }, [place, cut, put], size) => {
      const at = place % (json.length + 1);
      const bytes = Buffer.from(json.slice(0, at) + put + json.slice(at + cut));
      const outcome = (read: () => unknown) => Promise.try(read).then(JSON.stringify, (error) => error.name);
      expect(await outcome(() => parseLargeJson(bytes, size))).toBe(await outcome(() => parseJson(bytes.toString())));
    }),
    { ...SEED, numRuns: 3000 },
  );
});

test("a message's own numbers are plain, and what it carries is exact", () => {
  const message: any = parseMessage('{"id":1.0,"result":{"ttlMs":0.0,"structuredContent":9007199254740993}}');
  expect([message.id, message.result.ttlMs]).toStrictEqual([1, 0]);
  expect(JSON.stringify(message.result.structuredContent)).toBe("9007199254740993");
});

test("a program sees plain numbers and exact ids, and what it leaves alone keeps its digits", () => {
  const given = parseJson<any>('{"amount":100.0,"ids":[9007199254740993,9007199254740992],"rate":1.10}');
  const seen = forProgram(given);
  expect(seen.amount).toBe(100);
  expect(`${seen.ids[0]}`).toBe("9007199254740993");
  expect(JSON.stringify(fromProgram({ ...seen, ids: [seen.ids[1], 2n ** 64n], rate: 2 }, given))).toBe(
    '{"amount":100.0,"ids":[9007199254740992,18446744073709551616],"rate":2}',
  );
});

test.each([(value) => JSON.parse(JSON.stringify(value)), structuredClone] as ((value: any) => any)[])(
  "a program's copy that rounds an id gets its digits back, or is refused if it could be two",
  (copy) => {
    const given = parseJson<any>('{"ids":[9007199254740993,-1234567890123456789,9007199254740993],"size":1e30}');
    const { ids, size } = copy(forProgram(given));
    expect(JSON.stringify(fromProgram({ moved: ids.slice(1), size }, given))).toBe(
      '{"moved":[-1234567890123456789,9007199254740993],"size":1e30}',
    );
    const neighbours = parseJson("[1234567890123456789,1234567890123456790]");
    expect(() => fromProgram(copy(forProgram(neighbours)), neighbours)).toThrow(
      "it rounded 1234567890123456789 or 1234567890123456790",
    );
  },
);

test("a schema's exact numbers are declared as written, and leave its pin as it was", () => {
  const json = '{"properties":{"a":{"enum":[9007199254740993]},"b":{"minimum":0.0,"maximum":9223372036854775807}}}';
  expect(schemaToType(parseJson(json))).toBe("{ a?: 9007199254740993; b?: unknown /* min 0.0 */ }");
  expect(digestOf(parseJson(json))).toBe(digestOf(JSON.parse(json)));
});
