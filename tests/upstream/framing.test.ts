import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decodeHeaderValue, encodeHeaderValue } from "../../server/domain/param-headers.ts";
import { LineSplitter } from "../../server/upstream/line-splitter.ts";
import { oversizedId } from "../../server/upstream/local-failures.ts";

const SEEDED = { seed: 20260728, numRuns: 300 };
const chunkSizes = fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 });
const line = fc.string({ unit: "binary", maxLength: 60, size: "max" }).map((text) => text.replaceAll("\n", ""));

function feed(splitter: LineSplitter, text: string, sizes: number[]) {
  const bytes = Buffer.from(text);
  for (let from = 0, turn = 0; from < bytes.length; turn++)
    splitter.push(bytes.subarray(from, (from += sizes[turn % sizes.length]!)));
  splitter.end();
}

test("however the bytes are chunked, each line comes out whole, or is reported as too long", async () => {
  await fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 240 }), chunkSizes, (lines, limit, sizes) => {
      const seen: (string | null)[] = [];
      const splitter = new LineSplitter(limit, {
        onLine: (bytes) => seen.push(bytes.toString()),
        onOversize: ({ tail }) => tail !== undefined && seen.push(null),
      });
      feed(splitter, `${[...lines, "."].join("\n")}`, sizes);
      expect(seen).toEqual([...lines, "."].map((text) => (Buffer.byteLength(text) > limit ? null : text)));
    }),
    SEEDED,
  );
});

test("a line of 64 MiB in tiny chunks is not copied for each of them", () => {
  const lengths: number[] = [];
  const splitter = new LineSplitter(2 ** 26, { onLine: ({ length }) => lengths.push(length), onOversize: () => {} });
  // Copying or searching what came before would mean 8 TB of work.
  feed(splitter, "x".repeat(2 ** 26), [256]);
  expect(lengths).toEqual([2 ** 26]);
});

test("an oversized message gives its own id once, in any field order, and never an id from inside it", async () => {
  const id = fc.oneof(fc.nat(), fc.uuid(), fc.nat().map(String));
  const order = fc.shuffledSubarray(["jsonrpc", "id", "body", "method"], { minLength: 4 });
  await fc.assert(
    fc.property(
      id,
      order,
      fc.boolean(),
      fc.constantFrom("answer", "request"),
      chunkSizes,
      (id, order, spaced, kind, sizes) => {
        const body = { id: -1, text: "é".repeat(600), last: { id: 7 } };
        const fields: Record<string, unknown[][]> = {
          jsonrpc: [["jsonrpc", "2.0"]],
          id: [["id", id]],
          body: [[kind === "answer" ? "result" : "params", body]],
          method: kind === "request" ? [["method", "tools/call"]] : [],
        };
        const message = Object.fromEntries(order.flatMap((name) => fields[name]!));
        const ids: unknown[] = [];
        const splitter = new LineSplitter(1000, {
          onLine: () => ids.push("a line"),
          onOversize: (edges) =>
            ids.push(oversizedId(edges, kind), oversizedId(edges, kind === "answer" ? "request" : "answer")),
        });
        feed(splitter, `${JSON.stringify(message, null, spaced ? 1 : 0).replaceAll("\n", "")}\r\n`, sizes);
        expect(ids.filter((found) => found !== undefined)).toEqual([id]);
      },
    ),
    SEEDED,
  );
});

test("any text survives the trip through an Mcp-Param header", async () => {
  await fc.assert(
    fc.property(fc.oneof(line, fc.string(), fc.constant("=?base64?YQ==?=")), (value) => {
      const header = new Headers({ value: encodeHeaderValue(value) }).get("value")!;
      expect(decodeHeaderValue(header)).toBe(value);
    }),
    SEEDED,
  );
});
