import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { requiredScenarios, REVISIONS, runConformance } from "./runner.ts";

const yard = sharedToolyard();
const command = `${process.execPath} ${join(import.meta.dirname, "client-driver.ts")}`;

describe.each(REVISIONS)("as a client of %s", (revision) => {
  test.each(requiredScenarios(revision, "client").filter((name) => !name.startsWith("auth/")))(
    "passes %s",
    async (scenario) => {
      const env = { YARD_URL: yard.toolyard.url, YARD_KEY: await yard.toolyard.createKey({ manage: true }) };
      const { code, stdout, stderr, verdict } = await runConformance(
        yard.scratch,
        ["client", "--command", command, "--scenario", scenario, "--spec-version", revision],
        env,
      );
      const { passed, problems } = verdict(scenario);
      expect(problems).toEqual([]);
      expect(passed).toBeGreaterThan(0);
      expect(code, stdout + stderr).toBe(0);
    },
  );
});
