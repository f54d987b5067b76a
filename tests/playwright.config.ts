import { defineConfig } from "@playwright/test";
import { CHROMIUM, NO_CHROMIUM } from "./e2e/chromium.ts";

if (!CHROMIUM && process.env.CI === "true") throw new Error(NO_CHROMIUM);
if (!CHROMIUM && !process.env.TEST_WORKER_INDEX) console.warn(`Skipping the browser tests. ${NO_CHROMIUM}`);

export default defineConfig({
  testDir: "e2e",
  testMatch: "*.spec.ts",
  outputDir: "../test-results",
  reporter: "list",
  forbidOnly: process.env.CI === "true",
  // Each test starts a real Toolyard and real servers, which a busy machine makes slow.
  timeout: 120_000,
  expect: { timeout: 20_000 },
  workers: 1,
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 20_000,
    launchOptions: { executablePath: CHROMIUM },
    screenshot: "only-on-failure",
  },
});
