import * as fc from "fast-check";
import { expect, test } from "vitest";
import { nestsDeeperThan } from "../../server/domain/json-nesting.ts";
import { SEED } from "./chance.ts";

const depthOf = (value: unknown): number =>
  typeof value === "object" && value !== null ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

test("nesting is counted exactly, whatever brackets, quotes and backslashes the texts hold", async () => {
  const values = fc.jsonValue({ stringUnit: fc.constantFrom(...'[]{}"\\a'), depthSize: "large" });
  await fc.assert(
    fc.property(values, (value) => {
      const [json, depth] = [JSON.stringify([value]), depthOf([value])];
      expect([nestsDeeperThan(json, depth - 1), nestsDeeperThan(json, depth)]).toEqual([true, false]);
    }),
    { seed: SEED, numRuns: 500 },
  );
});
