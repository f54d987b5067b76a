import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/scratch.ts";
import { sharedToolyard } from "../support/shared-toolyard.ts";
import { requiredScenarios, REVISIONS, runConformance } from "./runner.ts";

const yard = sharedToolyard();

/** The runner cannot send a key, so this adds one. Host and Origin pass as they are. */
async function keyAddingProxy() {
  const proxy = createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${yard.key}` };
    const onward = forward(
      { host: "127.0.0.1", port: yard.toolyard.port, path: request.url, method: request.method, headers },
      (answer) => {
        response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
        pipeline(answer, response, () => {});
      },
    );
    response.once("close", () => response.writableEnded || onward.destroy());
    request.pipe(onward.on("error", () => response.destroy()));
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => (proxy.close(), proxy.closeAllConnections()));
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

test.each(REVISIONS)(
  "a single-server URL passes every required server scenario of %s",
  { timeout: 180_000 },
  async (revision) => {
    const { url } = await yard.remote(
      revision === "2026-07-28" ? ["--modern"] : [],
      join(ROOT, "tests/fixtures/conformance-server.js"),
    );
    const { name } = await yard.add({ url }, { sampling: true, roots: true });
    const { code, verdict } = await runConformance(yard.scratch, [
      "server",
      "--url",
      `${await keyAddingProxy()}/mcp/servers/${name}`,
      "--requirements",
      revision,
    ]);
    for (const scenario of requiredScenarios(revision, "server")) {
      const { passed, problems } = verdict(scenario);
      expect.soft(problems, scenario).toEqual([]);
      expect.soft(passed, scenario).toBeGreaterThan(0);
    }
    expect(code).toBe(0);
  },
);
