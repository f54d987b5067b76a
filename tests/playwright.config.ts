import { availableParallelism } from "node:os";
import { defineConfig } from "@playwright/test";
import { CHROMIUM, NO_CHROMIUM } from "./e2e/chromium.ts";
import { shareCompileCache } from "./support/scratch.ts";

if (!CHROMIUM && process.env.CI === "true") throw new Error(NO_CHROMIUM);
if (!CHROMIUM && !process.env.TEST_WORKER_INDEX) console.warn(`Skipping the browser tests. ${NO_CHROMIUM}`);

// The pages come from the build, so the backend does too.
process.env.TEST_BUILD = "1";
shareCompileCache();

export default defineConfig({
  testDir: "e2e",
  testMatch: "*.spec.ts",
  outputDir: "../test-results",
  reporter: "list",
  forbidOnly: process.env.CI === "true",
  // Each test starts a real Toolyard and real servers, which a busy machine makes slow.
  timeout: 120_000,
  expect: { timeout: 20_000 },
  fullyParallel: true,
  workers: availableParallelism() + 1,
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 20_000,
    launchOptions: { executablePath: CHROMIUM },
    screenshot: "only-on-failure",
  },
});
