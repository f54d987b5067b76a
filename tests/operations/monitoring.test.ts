import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { echoServer } from "../support/servers.ts";

const SCRIPT = 'await tools.mcp__echo__echo({ text: "private words" }); await tools.mcp__echo__absent()';

test("health needs no sign-in, and metrics need an admin and count from start-up", async () => {
  const { url, api, createKey } = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  await api.post("/scopes/me/runs", { code: SCRIPT });
  const scrape = (key?: string) => fetch(`${url}/metrics`, { headers: key ? { authorization: `Bearer ${key}` } : {} });
  expect([
    (await fetch(`${url}/healthz`)).status,
    (await scrape()).status,
    (await scrape(await createKey())).status,
  ]).toEqual([200, 401, 403]);
  const lines = (await (await scrape(await createKey({ manage: true }))).text()).split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      'toolyard_call_duration_seconds_count{server="echo",outcome="ok"} 1',
      'toolyard_request_duration_seconds_count{kind="script",outcome="error"} 1',
      'toolyard_call_failures_total{code="unknown_tool"} 1',
      'toolyard_connections{state="connected"} 1',
    ]),
  );
});

test("with an OTLP endpoint, a script and its calls arrive as spans that hold no payload", async () => {
  const bodies: string[] = [];
  const collector = createServer(async (request, response) => {
    bodies.push(`${request.url} ${(await buffer(request)).toString("latin1")}`);
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void collector.close());
  await once(collector, "listening");
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(collector.address() as any).port}` };
  const toolyard = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }), { env });
  const { traceId } = await toolyard.api.post("/scopes/me/runs", { code: SCRIPT });
  await toolyard.stop();
  for (const part of ["/v1/traces", "script", "tools/call echo", "unknown_tool", String(traceId)])
    expect(bodies.join()).toContain(part);
  expect(bodies.join()).not.toContain("private words");
});

test("at level info the log is JSON lines that tell of each request, without its payload", async () => {
  const toolyard = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }), {
    env: { TOOLYARD_LOG_LEVEL: "info" },
  });
  const { traceId } = await toolyard.api.post("/scopes/me/runs", { code: SCRIPT });
  const { stderr } = await toolyard.stop();
  expect(
    stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toContainEqual(expect.objectContaining({ traceId, kind: "script", outcome: "error", calls: 2 }));
  expect(stderr).not.toContain("private words");
});
