import { spawn } from "node:child_process";
import { once } from "node:events";
import which from "which";
import { describe, expect, onTestFinished, test } from "vitest";
import { freshScratch } from "../support/fresh.ts";
import { runToolyard, TOOLYARD_BIN } from "../support/toolyard.ts";

async function answerPrompt(keys: string) {
  const scratch = freshScratch();
  const words = ["-qec", `node '${TOOLYARD_BIN}' secret set KEY`, "/dev/null"];
  const terminal = spawn("script", words, { cwd: scratch.shop, env: scratch.env });
  onTestFinished(() => void terminal.kill());
  let screen = "";
  terminal.stdout.on("data", (text) => (screen += text));
  await expect.poll(() => screen, { timeout: 30_000 }).toContain("Value of KEY: ");
  terminal.stdin.write(keys);
  const [code] = await once(terminal, "close");
  return { code, screen, stored: (await runToolyard(scratch, ["secret", "get", "KEY"])).stdout };
}

describe.runIf(process.platform === "linux" && which.sync("script", { nothrow: true }))("secret set's prompt", () => {
  test.each(["\r", "\r\n", "\r\r"])("stores a line that ends in %j, and does not show it", async (end) => {
    const { screen, ...rest } = await answerPrompt(`pa$s word${end}`);
    expect(rest).toEqual({ code: 0, stored: "pa$s word\n" });
    expect(screen).not.toContain("word");
  });

  test.each(["-----BEGIN KEY-----\rMIIEvQ\r-----END KEY-----\r", "first\rsecond"])(
    "stores no part of a paste of several lines",
    async (paste) => {
      expect(await answerPrompt(paste)).toEqual({ code: 1, screen: expect.stringContaining("< FILE"), stored: "" });
    },
  );

  test.each([
    ["Ctrl+C", "half\x03"],
    ["Ctrl+D", "\x04"],
  ])("ends without a stack trace on %s", async (_, keys) => {
    const { screen, ...rest } = await answerPrompt(keys);
    expect(rest).toEqual({ code: 1, stored: "" });
    expect(screen).toMatch(/KEY was not stored\.\s*$/);
  });
});
