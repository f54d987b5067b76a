import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { converseWithPi, piMcpList, runPi } from "../../support/pi.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { echoServer } from "../../support/servers.ts";
import { openParts } from "./in-process.ts";
import { startLegacyServer } from "./legacy-server.ts";

describe("entries that point at Toolyard", { timeout: 120_000 }, () => {
  test("Pi calls a legacy SSE server through Toolyard, also after the port has changed", async () => {
    const scratch = freshScratch();
    const first = await freshToolyard(scratch);
    const entry = { type: "sse", url: await startLegacyServer(), exposure: "direct" };
    const { notices } = await first.addServer("old", entry);
    expect(notices).toEqual([expect.stringContaining("legacy SSE")]);
    await first.api.patch("/scopes/me/servers/old", { options: { throughToolyard: true } });
    await first.stop();

    const toolyard = await freshToolyard(scratch);
    const url = `${toolyard.url}/mcp/servers/old`;
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({ old: { url, exposure: "direct" } });
    const authFile = join(scratch.agentDir, "mcp-auth.json");
    expect(Object.keys(readJson(authFile))).toEqual([`mcp__old|${url}`]);
    const { toolResults } = await converseWithPi(scratch, [{ tool: "mcp__old__greet", args: {} }]);
    expect(toolResults).toEqual(["hello over SSE"]);
    expect((await toolyard.api.get("/keys")).keys).toHaveLength(1);

    await toolyard.api.patch("/scopes/me/servers/old", { options: { throughToolyard: false } });
    expect([readJson(scratch.mcpJson).mcpServers, readJson(authFile)]).toEqual([{}, {}]);
    expect((await toolyard.api.get("/keys")).keys).toEqual([]);
    expect((await toolyard.api.get("/scopes/me/link")).link.servers).toMatchObject([
      { name: "old", place: "left-out" },
    ]);
  });

  test("one gateway entry stands for all servers, and the way back restores them", async () => {
    const echo = echoServer();
    const scratch = freshScratch({ mcpServers: { echo } });
    const toolyard = await freshToolyard(scratch);
    expect((await toolyard.cli(["link", "--agent", "--mode", "gateway"])).stderr).toContain("permission extensions");
    await runPi(scratch, ["mcp", "add", "late", "--", echo.command, ...echo.args]);
    await toolyard.cli(["sync"]);
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({
      toolyard: { url: `${toolyard.url}/mcp`, exposure: "direct" },
    });
    const code = 'return await tools.mcp__late__echo({ text: "by the gateway" })';
    const { toolResults } = await converseWithPi(scratch, [{ tool: "mcp__toolyard__codemode", args: { code } }]);
    expect(toolResults[0]).toContain("by the gateway");

    await toolyard.cli(["link", "--agent", "--mode", "native"]);
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({ echo, late: echo });
    expect((await toolyard.api.get("/keys")).keys).toEqual([]);
    await toolyard.stop();
    expect((await piMcpList(scratch)).code).toBe(0);
  });

  test("a project's file holds no key, and unlinking puts the native entries back", async () => {
    const yard = await openParts();
    const project = await yard.linkShop();
    await project.add("echo", echoServer(), { throughToolyard: true });
    expect(project.inFile()).toEqual({ echo: { url: "http://127.0.0.1:1/mcp/projects/shop/servers/echo" } });
    expect(yard.keys.list()).toMatchObject([{ scopeId: project.link.scopeId, server: "echo", manage: false }]);
    await yard.links.unlink(yard.scopes.require(project.link.scopeId));
    expect([project.inFile(), yard.keys.list()]).toEqual([{ echo: echoServer() }, []]);
  });

  test("the way back also restores what Toolyard would not have written itself", async () => {
    const yard = await openParts();
    const mcpServers = {
      old: { type: "sse", url: "https://old.example.com/sse" },
      cloud: { command: "cloud", args: ["--subscription", "3f2b8c1e-9d4a-4c6b-8e1f-2a7d5c9b0e34"] },
    };
    writeFile(join(yard.scratch.shop, ".pi/mcp.json"), { mcpServers });
    const { link, text, update } = await yard.linkShop();
    const typed = text();
    await link.accept(
      { person: yard.owner },
      link.report.differences.map(({ id }) => id),
    );
    for (const throughToolyard of [true, false]) await update("cloud", {}, { throughToolyard });
    expect(text()).toBe(typed);
    await link.setMode("gateway");
    await yard.links.unlink(link.scope);
    expect(text()).toBe(typed);
  });

  test("unlinking waits until a mistyped file can take its servers back", async () => {
    const yard = await openParts(freshScratch({ mcpServers: { echo: echoServer() } }));
    await yard.link.setMode("gateway");
    const whole = yard.text();
    writeFile(yard.link.path, `// mine\n${whole}`);
    await expect(yard.links.unlink(yard.link.scope)).rejects.toThrow("has a comment on line 1");
    writeFile(yard.link.path, whole);
    await yard.links.unlink(yard.link.scope);
    expect(yard.inFile()).toEqual({ echo: echoServer() });
  });

  test("dying right after the gateway entry was written removes no server", async () => {
    const yard = await openParts(freshScratch({ mcpServers: { echo: echoServer() } }));
    const remember = yard.link.remember.bind(yard.link);
    yard.link.remember = (changes) => (yard.inFile().toolyard ? new Promise(() => {}) : remember(changes));
    void yard.link.setMode("gateway");
    await expect.poll(() => Object.keys(yard.inFile())).toEqual(["toolyard"]);
    yard.links.close = async () => {};
    await yard.close();
    const next = await openParts(yard.scratch);
    expect([next.inScope(), next.link.report.condition, next.keys.list().length]).toEqual([
      { echo: echoServer() },
      "in-step",
      1,
    ]);
  });

  test("a broken mcp-auth.json leaves the native entry in place, and no key behind", async () => {
    const yard = await openParts(freshScratch({ mcpServers: { echo: echoServer() } }));
    writeFile(join(yard.scratch.agentDir, "mcp-auth.json"), "{ broken");
    await yard.update("echo", {}, { throughToolyard: true });
    expect([yard.inFile(), yard.keys.list()]).toEqual([{ echo: echoServer() }, []]);
    expect(yard.link.report.problems).toEqual([expect.stringContaining("mcp-auth.json")]);
  });
});
