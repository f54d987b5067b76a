import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freshScratch } from "../support/fresh.ts";
import { readJson, type Scratch } from "../support/scratch.ts";
import { apiClient, TOOLYARD_BIN } from "../support/toolyard.ts";

/** Starts a command that has one of its two outputs on a full disk. */
function startWithFull(output: 1 | 2, scratch: Scratch, words: string[]) {
  const full = openSync("/dev/full", "w");
  const child = spawn(process.execPath, [TOOLYARD_BIN, ...words], {
    cwd: scratch.shop,
    env: { ...scratch.env, TOOLYARD_LOG_LEVEL: "info" },
    stdio: [0, 1, 2].map((stream) => (stream === output ? full : "ignore")),
  });
  closeSync(full);
  const code = once(child, "exit").then(([code]) => code as number | null);
  onTestFinished(async () => void (child.kill(), await code));
  return { child, code };
}

describe.runIf(process.platform === "linux")("on a full disk", () => {
  test("a command whose result is lost fails", async () => {
    expect(await startWithFull(1, freshScratch(), ["export"]).code).toBe(1);
  });

  test("the server goes on without its log", async () => {
    const scratch = freshScratch();
    const { child, code } = startWithFull(2, scratch, ["serve", "--port", "0"]);
    const file = join(scratch.toolyardHome, "server.json");
    await expect.poll(() => existsSync(file), { timeout: 30_000 }).toBe(true);
    const { url, token } = readJson(file);
    for (const round of [1, 2, 3])
      expect((await apiClient(url, token).post("/scopes/me/runs", { code: `return ${round}` })).isError).toBe(false);
    child.kill();
    expect(await code).toBe(0);
  });
});
