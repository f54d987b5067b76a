import { expect, test } from "vitest";
import { download, unreachable } from "../../server/upstream/network/download.ts";
import { freePort } from "../support/processes.ts";

test("a password in an address is not quoted", async () => {
  const url = `http://ana:s3cret@127.0.0.1:${await freePort()}/v0.1/servers`;
  const { message } = await download(fetch, url, 1).catch((error) => error);
  expect([message.includes("s3cret"), message]).toEqual([false, expect.stringContaining("name or password")]);
});

test("a host that refuses at each of its addresses is said to", () => {
  const cause = Object.assign(new AggregateError([]), { code: "ECONNREFUSED" });
  expect(unreachable("localhost", new Error("fetch failed", { cause })).message).toContain("ECONNREFUSED");
});
