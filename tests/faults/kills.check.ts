// FAULT_KILLS sets the number of kills, and FAULT_SEED their moments.
import { expect, test } from "vitest";
import { SEED } from "./chance.ts";
import { killRounds } from "./kill-rounds.ts";
import { hasProc } from "./observe.ts";

const KILLS = Number(process.env.FAULT_KILLS ?? 100);

test.runIf(hasProc)(
  `${KILLS} kills during edits, syncs and refreshes lose nothing and leave nothing (seed ${SEED})`,
  { timeout: 60_000 + KILLS * 30_000 },
  async () => {
    const figures = await killRounds(KILLS);
    console.log(JSON.stringify(figures));
    expect(figures.edits).toBeGreaterThan(0);
    expect(figures.refreshes).toBeGreaterThan(0);
  },
);
