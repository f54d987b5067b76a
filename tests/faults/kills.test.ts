import { expect, test } from "vitest";
import { killRounds } from "./kill-rounds.ts";
import { hasProc } from "./observe.ts";

test.runIf(hasProc)("a few kills lose nothing and leave nothing", { timeout: 180_000 }, async () => {
  expect((await killRounds(4)).edits).toBeGreaterThan(0);
});
