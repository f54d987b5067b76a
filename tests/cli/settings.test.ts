import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readSettings } from "../../server/host/read-settings.ts";
import { freshScratch } from "../support/fresh.ts";
import { runToolyard } from "../support/toolyard.ts";

function settingsWith(databaseUrl: string) {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("TOOLYARD_HOME", join(freshScratch().root, "absent"));
  vi.stubEnv("TOOLYARD_DATABASE_URL", databaseUrl);
  return readSettings();
}

test.each(["ab/cd", "12/cd", "/abcd", "12#cd"])(
  "a database URL with the password %s says how to write it",
  (password) => {
    expect(() => settingsWith(`postgres://app:${password}@127.0.0.1/shop`)).toThrow("%2F");
    const written = `postgres://app:${encodeURIComponent(password)}@127.0.0.1/shop`;
    expect(settingsWith(written).databaseUrl).toBe(written);
  },
);

test("a key that was broken over two lines is refused, and not printed", async () => {
  const { code, stderr } = await runToolyard(freshScratch(), ["key", "list"], {
    env: { TOOLYARD_KEY: "tyk_firsthalf\nsecondhalf" },
  });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^TOOLYARD_KEY .*\n$/) });
  expect(stderr).not.toContain("half");
});
