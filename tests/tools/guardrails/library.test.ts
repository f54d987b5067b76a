import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createToolyard, type ToolyardOptions } from "../../../server/library.ts";
import { textOf } from "../../../server/domain/tools.ts";
import { freshScratch } from "../../support/fresh.ts";
import { connectClient } from "../../support/mcp-client.ts";
import { isRunning, runNode } from "../../support/processes.ts";
import { ROOT, type Scratch, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { documented } from "./documented.ts";
import { notesServer } from "./notes.ts";

async function embedded(options?: ToolyardOptions) {
  const toolyard = await createToolyard(options);
  onTestFinished(toolyard.close);
  return toolyard;
}

/** Makes `import "toolyard"` work in the shop: the built package under `npm test`, and otherwise the source. */
function install({ shop }: Scratch) {
  const target = join(shop, "node_modules/toolyard");
  mkdirSync(join(shop, "node_modules"));
  if (process.env.TEST_BUILD) return symlinkSync(ROOT, target);
  writeFile(join(target, "index.js"), `export * from ${JSON.stringify(join(ROOT, "server/library.ts"))};`);
  writeFile(join(target, "package.json"), { type: "module", exports: "./index.js" });
}

test("the program of docs/library.md runs, ends by itself, and leaves the person's folders alone", async () => {
  const scratch = freshScratch({ mcpServers: { theirs: echoServer() } });
  const before = readFileSync(scratch.mcpJson, "utf8");
  install(scratch);
  writeFile(join(scratch.shop, "embed.mjs"), documented("embed.mjs"));
  const { command, args } = filesystemServer(".");
  const { code, stdout, stderr } = await runNode(scratch, ["embed.mjs", command, ...args]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/^mcp__files__list_directory\w*\n[^]*A SMALL SHOP/);
  expect(existsSync(scratch.toolyardHome)).toBe(false);
  expect(readdirSync(scratch.agentDir)).toEqual(["mcp.json", "settings.json"]);
  expect(readFileSync(scratch.mcpJson, "utf8")).toBe(before);
  expect(readdirSync(scratch.env.TMPDIR).filter((name) => name.startsWith("toolyard"))).toEqual([]);
});

test("importing it on an older Node names the cause, before the rest is loaded", async () => {
  const scratch = freshScratch();
  install(scratch);
  const asNode20 = `
    import { registerHooks } from "node:module";
    Object.defineProperty(process.versions, "node", { value: "20.0.0" });
    registerHooks({ resolve: (name, context, next) => next(name === "better-sqlite3" ? "missing" : name, context) });
    await import("toolyard");`;
  const { code, stderr } = await runNode(scratch, ["--input-type=module", "-e", asNode20]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("needs Node 24 or later, and this is Node 20.0.0")]);
});

test.runIf(process.env.TEST_BUILD)("the built package's types check a user's program", async () => {
  const scratch = freshScratch();
  install(scratch);
  const program = `import { createToolyard, type Hooks } from "toolyard";
    const hooks: Hooks = { tool_call: ({ script }) => (script ? { block: true } : undefined) };
    const toolyard = await createToolyard({ hooks });
    toolyard.registerMcpServer("files", { exposure: "loud" });`;
  writeFile(join(scratch.shop, "program.mts"), program);
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const { stdout } = await runNode(scratch, [tsc, "--noEmit", "--strict", "--module", "nodenext", "program.mts"]);
  expect(stdout.trim().split("\n")).toEqual([expect.stringMatching(/^program.mts\(4.*"loud"/)]);
});

test("a registered server lasts as long as the instance, and reaches no database or file", async () => {
  const scratch = freshScratch({ mcpServers: { theirs: echoServer() } });
  const options = { home: scratch.toolyardHome, agentDir: scratch.agentDir };
  const toolyard = await embedded(options);
  toolyard.registerMcpServer("mine", echoServer());
  const { pid } = JSON.parse(textOf(await toolyard.call("mine__about")));
  expect(textOf(await toolyard.call("theirs__echo", { text: "linked" }))).toBe("linked");
  await expect(createToolyard(options)).rejects.toMatchObject({ code: "conflict" });
  await toolyard.close();
  expect(isRunning(pid)).toBe(false);
  await expect(toolyard.call("mine__about")).rejects.toThrow("was closed");

  expect(readFileSync(scratch.mcpJson, "utf8")).not.toContain("mine");
  await expect((await embedded(options)).call("mine__about")).rejects.toMatchObject({ code: "unknown_tool" });
});

test("a bad or taken name, entry or rule is refused, and a server can be removed", async () => {
  const { registerMcpServer, call } = await embedded();
  const remove = registerMcpServer("echo", echoServer());
  expect(() => registerMcpServer("echo", echoServer())).toThrow('"echo" exists');
  expect(() => registerMcpServer("a b", echoServer())).toThrow("name:");
  expect(() => registerMcpServer("empty", {})).toThrow("command:");
  expect(() => registerMcpServer("other", echoServer(), { approvals: [{ tools: "*" } as any] })).toThrow("0.action");
  await call("echo__echo");
  remove();
  await expect(call("echo__echo")).rejects.toMatchObject({ code: "unknown_tool" });
});

test("hooks and onApproval hold for calls, scripts and the gateway, which is all that it serves", async () => {
  const notes = notesServer(freshScratch());
  const toolyard = await embedded({
    hooks: { tool_call: ({ script }) => ({ arguments: { text: script ? "script" : "direct" } }) },
    onApproval: ({ tool }) => (tool === "wipe" ? Promise.reject(new Error("down")) : { choice: "once" }),
  });
  toolyard.registerMcpServer("notes", notes.entry, { approvals: [{ tools: "*", action: "ask" }] });
  await toolyard.call("notes__add_note");
  await toolyard.run("await tools[args.name]({})", { args: { name: "mcp__notes__add_note" } });
  await expect(toolyard.call("notes__wipe")).rejects.toThrow("decides on approvals failed");

  const { url, key } = await toolyard.listen();
  const gateway = await connectClient(url, key);
  await gateway.script("await tools.mcp__notes__read_note({})");
  await gateway.close();
  expect(notes.calls().map(([name, { text }]) => `${name} ${text}`)).toEqual([
    "add_note direct",
    "add_note script",
    "read_note script",
  ]);
  for (const path of ["/", "/api/v1/me"]) expect((await fetch(new URL(path, url))).status).toBe(404);
  expect((await fetch(url, { method: "POST" })).status).toBe(401);
});

test("closing cancels a call that waits for approval", async () => {
  const asked = Promise.withResolvers<AbortSignal>();
  const toolyard = await embedded({ onApproval: (_, signal) => (asked.resolve(signal), new Promise(() => {})) });
  toolyard.registerMcpServer("echo", echoServer(), { approvals: [{ tools: "*", action: "ask" }] });
  const call = toolyard.call("echo__echo").catch((error) => error.code);
  const signal = await asked.promise;
  await toolyard.close();
  expect([await call, signal.aborted]).toEqual(["cancelled", true]);
});
