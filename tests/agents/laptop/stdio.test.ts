import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { isRunning } from "../../support/processes.ts";
import { ROOT, type Scratch, writeFile } from "../../support/scratch.ts";
import { unruly } from "../../support/shared-toolyard.ts";
import { TOOLYARD_BIN } from "../../support/toolyard.ts";
import { freshTeam } from "./laptop.ts";

async function agentIn({ env, shop }: Scratch, { modern = false } = {}) {
  const client = new Client(
    { name: "agent", version: "1" },
    modern ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {},
  );
  const program = { command: process.execPath, args: [TOOLYARD_BIN, "stdio"], cwd: join(shop, "src") };
  await client.connect(
    new StdioClientTransport({ ...program, env: { ...env, EXPORTED: "on-the-laptop", OTHER: "x" } }),
  );
  onTestFinished(() => client.close());
  const call = async (name: string, args = {}) =>
    (await client.callTool({ name, arguments: args })).content.map((block: any) => block.text).join("\n");
  return { client, call, about: async (server: string) => JSON.parse(await call(`${server}__about`)) };
}

test("a laptop's agent gets the project, and runs its local servers there once sync has had a yes", async () => {
  const { host, mate, laptop, add, edit, grant } = await freshTeam();
  const env = { FROM_SHELL: "${EXPORTED}", TOKEN: "${CRM_TOKEN}" };
  await add("here", { ...unruly(), env, exposure: "codemode", toolExposure: { echo: "hidden" } });
  await add("there", { ...unruly(), exposure: "codemode" }, { runsOn: "host" });
  await host.api.put("/scopes/shop/secrets/CRM_TOKEN", { value: "the-projects-secret" });
  await mate.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-members-secret" });
  await grant("here");
  // What arrives by git is no yes.
  writeFile(laptop.projectFile, { mcpServers: { here: { ...unruly(), env } } });

  const { client, call, about } = await agentIn(laptop.scratch);
  expect(client.getInstructions()).toContain("servers: here, there.");
  expect(await call("here__about")).toContain("Run: toolyard sync");
  await laptop.cli(["sync", "--yes", "--rewrite"]);
  await expect.poll(() => call("here__about"), { timeout: 30_000 }).toMatch(/^\{/);

  const code = `return (await Promise.all([tools.mcp__here__about(), tools.mcp__there__about()])).map((r) => JSON.parse(r.content[0].text).cwd).join(" ")`;
  expect(await call("codemode", { code })).toMatch(new RegExp(`${laptop.scratch.shop} ${host.scratch.root}/`));
  const first = await about("here");
  expect(first.env).toMatchObject({ FROM_SHELL: "on-the-laptop", TOKEN: "the-members-secret" });
  expect(first.env.OTHER).toBeUndefined();
  expect(await call("here__echo", { text: "slipped through" })).not.toContain("slipped through");
  await expect.poll(async () => JSON.stringify(await mate.get("/traces"))).toContain("here");

  const second = await agentIn(laptop.scratch, { modern: true });
  const { pid } = await second.about("here");
  await second.client.close();
  await expect.poll(() => [first.pid, pid].map(isRunning)).toEqual([true, false]);

  await edit("here", { args: [...unruly().args, "--modern"] });
  expect(await call("here__about")).toContain("Run: toolyard sync");
  await expect.poll(() => isRunning(first.pid)).toBe(false);

  // The project's secret of that name does not stand in for the member's.
  await grant("here");
  await laptop.cli(["sync", "--yes"]);
  await mate.delete("/scopes/me/secrets/CRM_TOKEN");
  await expect.poll(() => call("here__about"), { timeout: 30_000 }).toContain("env.TOKEN needs CRM_TOKEN");
}, 120_000);

test("a command that git has brought, and that sync finds in step, still waits for a yes", async () => {
  const { laptop, add, edit } = await freshTeam();
  await add("here", unruly());
  writeFile(laptop.projectFile, { mcpServers: { here: unruly() } });
  const { call } = await agentIn(laptop.scratch);
  expect(await laptop.cli(["sync"])).toMatchObject({ code: 0, stdout: expect.stringContaining("in step") });
  expect(await call("here__about")).toContain("Run: toolyard sync");
  expect((await laptop.cli(["sync", "--yes"])).stderr).toContain(unruly().args[0]);
  await laptop.cli(["sync"]);
  await expect.poll(() => call("here__about"), { timeout: 30_000 }).toMatch(/^\{/);

  const args = [...unruly().args, "--modern"];
  await edit("here", { args });
  writeFile(laptop.projectFile, { mcpServers: { here: { ...unruly(), args } } });
  expect((await laptop.cli(["sync"])).code).toBe(0);
  expect(await (await agentIn(laptop.scratch)).call("here__about")).toContain("Run: toolyard sync");
}, 120_000);

test("only a signed-in machine can offer to run servers, and its processes end with its sign-in", async () => {
  const { host, laptop, add, mate } = await freshTeam();
  await add("here", unruly());
  const headers = {
    authorization: `Bearer ${await host.createKey({}, "shop")}`,
    "toolyard-stdio-id": "1",
    "toolyard-stdio-machine": "1",
  };
  expect((await fetch(`${host.url}/mcp/projects/shop?machine`, { headers })).status).toBe(403);
  // Not even for the owner does the host stand in for a machine that is away.
  const away = await fetch(`${host.url}/mcp/projects/shop`, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "here__about" } }),
  });
  expect(await away.text()).toContain("lost its machine");

  await laptop.cli(["sync", "--yes"]);
  const { pid } = await (await agentIn(laptop.scratch)).about("here");
  for (const { id } of (await mate.get("/keys")).keys) await mate.delete(`/keys/${id}`);
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test("numbers keep their digits on the way to a laptop's server and back, and approval rules hold", async () => {
  const { laptop, add, mate } = await freshTeam();
  const tools = join(laptop.scratch.root, "tools.json");
  writeFile(tools, [{ name: "show", inputSchema: { type: "object" } }]);
  const entry = { command: process.execPath, args: [join(ROOT, "tests/fixtures/mirror-server.js"), tools] };
  await add("mirror", { ...entry, exposure: "direct" }, { approvals: [{ tools: "*", action: "ask" }] });
  await laptop.cli(["sync", "--yes"]);
  const { child, printed } = laptop.start(["stdio"]);
  const args = '{"id":9007199254740993,"price":1.10}';
  child.stdin.write(
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"mirror__show","arguments":${args}}}\n`,
  );
  await expect.poll(async () => (await mate.get("/approvals")).approvals).toHaveLength(1);
  await mate.post(`/approvals/${(await mate.get("/approvals")).approvals[0].id}`, { choice: "once" });
  expect((await printed(/"result".*\n/))[0]).toContain(`"structuredContent":${args}`);
});
