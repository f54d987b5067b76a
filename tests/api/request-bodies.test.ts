import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { freshToolyard } from "../support/fresh.ts";

test("a body of unknown length is read, and refused past the limit", async () => {
  const { url } = await freshToolyard();
  const statusOf = async (machine: string) => {
    const body = Readable.from([Buffer.from(JSON.stringify({ machine }))]);
    const init = { method: "POST", headers: { "content-type": "application/json" }, body, duplex: "half" };
    return (await fetch(`${url}/api/v1/machine-logins`, init as unknown as RequestInit)).status;
  };
  expect(await statusOf("laptop")).toBe(200);
  expect(await statusOf("x".repeat(16 * 1024 * 1024))).toBe(413);
});
