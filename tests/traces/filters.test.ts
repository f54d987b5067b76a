import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET } from "../support/postgresql.ts";
import { echoServer } from "../support/servers.ts";

test.skipIf(!hasPostgresql)("on PostgreSQL, real clients' work is found by every filter", async () => {
  const postgresql = await startPostgresql();
  onTestFinished(() => postgresql.remove());
  const scratch = freshScratch();
  const env = { TOOLYARD_DATABASE_URL: await postgresql.createDatabase(), TOOLYARD_SECRET: TEST_SECRET };
  const toolyard = await freshToolyard(scratch, { env });
  await toolyard.addServer("echo", { ...echoServer(), exposure: "deferred", toolExposure: { big: "codemode" } });
  const folder = join(scratch.shop, "src");
  const laptop = await connectClient(
    `${toolyard.url}/mcp`,
    await toolyard.createKey({ label: "Ana's laptop", folder }),
  );
  const nightly = await connectClient(`${toolyard.url}/mcp`, await toolyard.createKey({ label: "nightly" }));
  await laptop.call("tool_search", { query: "sleep" });
  await nightly.script("throw new Error('Envío perdido')");
  await laptop.call("tool_call", { name: "echo__echo", arguments: { text: "walrus" } });
  await toolyard.api.post("/scopes/me/runs", { code: "return 1" });
  await Promise.all([laptop.close(), nightly.close()]);

  const list = async (filter = {}) => (await toolyard.api.get(`/traces?${new URLSearchParams(filter)}`)).traces;
  const [local, call, failed, search] = await list();
  expect(call).toMatchObject({ client: "test-client", keyLabel: "Ana's laptop", folder, session: search.session });
  for (const [filter, found] of [
    [{ keyLabel: "Ana's laptop" }, [call, search]],
    [{ keyLabel: "nightly", outcome: "error" }, [failed]],
    [{ keyLabel: "nightly", kind: "call" }, []],
    [{ folder, kind: "search" }, [search]],
    [{ session: call.session }, [call, search]],
    [{ client: local.client, scope: "me" }, [local]],
    [{ server: "echo", tool: "echo", text: "wal" }, [call]],
    [{ text: "envio perd" }, [failed]],
    [{ client: "test-client", before: call.id, limit: 1 }, [failed]],
  ])
    expect(await list(filter), JSON.stringify(filter)).toEqual(found);

  const { stdout } = await toolyard.cli(["traces", "--session", call.session, "--key-label", "Ana's laptop"]);
  expect(stdout).toMatch(/FOLDER +SESSION +KEY.*\n.* search .* src .*Ana's laptop.*\n.* call .*walrus.*\n$/);
});

test("the command says so when a script succeeded around a failed call", async () => {
  const { api, cli } = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  await api.post("/scopes/me/runs", { code: "return 1" });
  const { traceId } = await api.post("/scopes/me/runs", { code: "try { await tools.echo.absent({}) } catch {}" });
  expect((await cli(["traces"])).stdout).toMatch(/script +1 call failed .*\n.* script +ok /);
  expect((await cli(["traces", String(traceId)])).stdout).toContain(": ok but 1 call failed, ");
});
