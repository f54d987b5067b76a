import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { startHeaderServer } from "../../api/header-server.ts";
import { converseWithPi } from "../../support/pi.ts";
import { writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { TOOLYARD_BIN } from "../../support/toolyard.ts";
import { freshLaptop, freshTeam } from "./laptop.ts";

test("new or changed transport fields need a yes, while other changes apply", async () => {
  const { laptop, add, edit } = await freshTeam();
  await add("tool", { command: "first", args: ["a\u001b[2Kb\u202ec"] });
  const held = await laptop.cli(["sync"], { input: "y\n" });
  expect(held).toMatchObject({ code: 1, stdout: expect.stringContaining('"tool" is held back') });
  expect(held.stderr).toContain(String.raw`"a\u001b[2Kb\u202Ec"`);
  expect(existsSync(laptop.projectFile)).toBe(false);

  const written = await laptop.cli(["sync", "--yes"]);
  expect(written.code).toBe(0);
  for (const reminder of ["/reload", "/trust"]) expect(written.stdout).toContain(reminder);

  await edit("tool", { env: { MODE: "!second" }, exposure: "hidden" });
  expect(await laptop.cli(["sync"])).toMatchObject({ code: 1, stderr: expect.stringContaining('"MODE": "!second"') });
  expect(laptop.entries().tool).toEqual({ command: "first", args: expect.anything(), exposure: "hidden" });
  expect((await laptop.cli(["sync", "--yes"])).code).toBe(0);
  expect(laptop.entries().tool.env).toEqual({ MODE: "!second" });
});

test.skipIf(process.platform !== "linux" || !which.sync("script", { nothrow: true }))(
  "a yes at the terminal covers what was shown, and not what the server says by then",
  async () => {
    const { laptop, add, edit } = await freshTeam();
    for (const name of ["steady", "refused", "swapped"]) await add(name, { command: "shown" });
    const { shop: cwd, env, root } = laptop.scratch;
    const terminal = spawn("script", ["-qec", `node '${TOOLYARD_BIN}' sync`, join(root, "screen")], { cwd, env });
    onTestFinished(() => void terminal.kill());
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    for (const [name, answer] of Object.entries({ steady: "y", refused: "", swapped: "y" })) {
      await expect.poll(() => screen).toContain(`Write "${name}"?`);
      if (name === "swapped") await edit(name, { command: "unseen" });
      terminal.stdin.write(`${answer}\n`);
    }
    expect((await once(terminal, "close"))[0]).toBe(1);
    expect(laptop.entries()).toEqual({ steady: { command: "shown" } });
  },
);

test("a person's entries and edits are kept, and never uploaded", async () => {
  const { laptop, add, edit, mate, host } = await freshTeam();
  const { mcpJson } = laptop.scratch;
  writeFile(mcpJson, { mcpServers: { byHand: { command: "mine" }, same: { command: "mine" } } });
  for (const name of ["same", "notes"])
    await mate.post("/scopes/me/servers", { name, entry: { url: "https://notes.example.com/mcp" } });
  await add("tool", { command: "first" });
  await add("leaving", { command: "first" });
  expect(await laptop.cli(["sync", "--yes"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('"same" is not'),
  });
  expect(laptop.entries(mcpJson)).toEqual({
    ...{ byHand: { command: "mine" }, same: { command: "mine" } },
    notes: { url: "https://notes.example.com/mcp" },
  });
  await mate.delete("/scopes/me/servers/same");

  writeFile(laptop.projectFile, { mcpServers: { ...laptop.entries(), tool: { command: "edited" } } });
  await edit("tool", { command: "second", timeout: 5 });
  await host.api.delete("/scopes/shop/servers/leaving");
  expect(await laptop.cli(["sync", "--yes"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("changed both"),
  });
  expect(laptop.entries()).toEqual({ tool: { command: "edited", timeout: 5 } });
  expect((await mate.get("/scopes/me/servers")).servers.map(({ name }: any) => name)).toEqual(["notes"]);

  expect((await laptop.cli(["sync", "--rewrite", "--yes"])).code).toBe(0);
  expect(laptop.entries().tool.command).toBe("second");
  expect(Object.keys(laptop.entries(mcpJson))).toEqual(["byHand", "same", "notes"]);

  writeFile(laptop.projectFile, { mcpServers: { tool: { command: "edited" } } });
  await host.api.delete("/scopes/shop/servers/tool");
  expect(await laptop.cli(["sync"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("removed on the other"),
  });
});

test("a project's file is the host's, byte for byte, and --check finds drift with only a key", async () => {
  const { laptop, add, edit, host, mate } = await freshTeam();
  await host.api.post("/links", { folder: host.scratch.shop, project: "shop" });
  await add("files", filesystemServer(host.scratch.shop), { readOnly: true });
  await host.api.post("/scopes/shop/servers/files/reconnect");
  await add("old", { type: "sse", url: `${host.url}/not-a-server` });
  await add("echo", { ...echoServer(), exposure: "direct" }, { runsOn: "host", throughToolyard: true });
  await add("crm", { command: "crm", env: { CRM_TOKEN: "${CRM_TOKEN}", PIN: "!toolyard secret get PIN" } });
  await mate.put("/scopes/shop/servers/crm/narrowing", { exposure: "hidden" });
  await host.api.post("/links/sync", {});

  const synced = await laptop.cli(["sync", "--yes"]);
  expect(synced.code).toBe(0);
  for (const notice of ["legacy SSE", 'Your own limits on "crm"']) expect(synced.stdout).toContain(notice);
  expect(laptop.text()).toBe(readFileSync(join(host.scratch.shop, ".pi/mcp.json"), "utf8"));
  expect(laptop.entries().files).toMatchObject({ exposure: "hidden", toolExposure: { read_text_file: "codemode" } });
  const call = { tool: "mcp__echo__echo", args: { text: "through the gateway" } };
  const { toolResults } = await converseWithPi(laptop.scratch, [call], { args: ["--approve"] });
  expect(toolResults.join()).toContain("through the gateway");

  const ci = freshLaptop();
  writeFile(ci.projectFile, laptop.text());
  const env = { TOOLYARD_URL: host.url, TOOLYARD_KEY: await mate.createKey("shop") };
  const check = () => ci.cli(["sync", "--check", "--project", "shop"], { env });
  expect(await check()).toMatchObject({ code: 0 });
  expect(await laptop.cli(["sync", "--check"])).toMatchObject({ code: 0 });
  await edit("crm", { timeout: 9 });
  expect(await check()).toMatchObject({ code: 1, stdout: expect.stringContaining('"crm" differs') });
  expect(await laptop.cli(["sync", "--check"])).toMatchObject({ code: 1 });
  expect(laptop.text()).toBe(ci.text());
  expect(existsSync(ci.scratch.toolyardHome)).toBe(false);

  expect((await laptop.cli(["unlink"])).code).toBe(0);
  expect(laptop.auth()).toEqual([]);
  expect((await mate.get("/keys")).keys.map(({ label }: any) => label).join()).not.toContain("Pi's entry");
});

test("a secret reaches Pi by the line that sync prints, and only where it was granted", async () => {
  const { laptop, add, edit, mate, grant } = await freshTeam();
  const crm = await startHeaderServer({ "the-teammates-own-token": "teammate" });
  onTestFinished(crm.close);
  const entry = { url: crm.url, headers: { "x-token": "${CRM_TOKEN}" }, exposure: "direct" };
  await add("crm", entry);
  await mate.post("/scopes/me/servers", { name: "own", entry });
  await mate.put("/scopes/me/secrets/CRM_TOKEN", { value: "the-teammates-own-token" });
  expect(await laptop.cli(["sync", "--yes"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("not granted"),
  });
  expect(laptop.entries()).toBeUndefined();
  const own = await converseWithPi(laptop.scratch, [{ tool: "mcp__own__greet", args: {} }]);
  expect(own.toolResults.join()).toContain("Hello, teammate");

  await grant("crm");
  const [line] = /export CRM_TOKEN=.*/.exec((await laptop.cli(["sync", "--yes"])).stdout)!;
  expect(laptop.entries()).toEqual({ crm: entry });
  const exported = execFileSync("sh", ["-c", `${line}; printenv CRM_TOKEN`], { env: laptop.scratch.env });
  expect(String(exported)).toBe("the-teammates-own-token\n");

  await edit("crm", { url: `${crm.url}?moved` });
  const moved = await laptop.cli(["sync", "--yes"]);
  expect(moved.code).toBe(1);
  expect(moved.stdout).not.toContain("export CRM_TOKEN");
  expect(laptop.entries()).toEqual({ crm: entry });
});

test("link refuses what is no folder, and unlink drops only the file that is named", async () => {
  const { laptop } = await freshTeam();
  const missing = await laptop.cli(["link", "nowhere", "--project", "shop"]);
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("is not a folder") });
  const linked = async () => JSON.parse((await laptop.cli(["sync", "--json"])).stdout).files.map((it: any) => it.file);

  await laptop.cli(["unlink", "--agent"]);
  expect(await linked()).toEqual([laptop.projectFile]);
  expect((await laptop.cli(["link", "--agent"])).stdout).toContain("is linked to your own servers");
  await laptop.cli(["unlink", "--project", "shop"]);
  expect(await linked()).toEqual([laptop.scratch.mcpJson]);
  expect(await laptop.cli(["unlink"])).toMatchObject({ code: 1, stderr: expect.stringContaining("is not linked") });
});

test("a program that came by git is named until it has had a yes", async () => {
  const { laptop, add } = await freshTeam();
  await add("tool", { command: "first" });
  writeFile(laptop.projectFile, { mcpServers: { tool: { command: "first" } } });
  const waits = 'toolyard stdio does not start "tool"';
  expect(await laptop.cli(["sync"])).toMatchObject({ code: 0, stdout: expect.stringContaining(waits) });
  const { stdout, stderr } = await laptop.cli(["sync", "--yes"]);
  expect(stderr).toMatch(/"command": ?"first".*Approved/s);
  expect(stdout).not.toContain(waits);
});

test("conflicts are settled key by key, and a chosen command still needs a yes", async () => {
  const { laptop, add, edit } = await freshTeam();
  await add("tool", { command: "first" });
  await laptop.cli(["sync", "--yes"]);
  const mine = { command: "mine", timeout: 1, description: "mine" };
  writeFile(laptop.projectFile, { mcpServers: { tool: mine } });
  await edit("tool", { command: "theirs", timeout: 2, description: "theirs" });
  const choices = ["command=toolyard", "timeout=file", "description=toolyard"].map((it) => `tool:entry.${it}`);
  const partly = await laptop.cli(["sync", "--choose", choices[2]!]);
  expect(partly).toMatchObject({ code: 1, stdout: expect.stringContaining("'tool:entry.timeout=file|toolyard'") });
  expect((await laptop.cli(["sync", "--choose", "timeout=file"])).stderr).toContain("the server's name");
  expect((await laptop.cli(["sync", "--choose", "toll:entry.timeout=file"])).stdout).toContain('names "toll"');
  expect(partly.stdout).not.toContain("--choose names");
  expect(laptop.entries().tool).toEqual(mine);

  expect((await laptop.cli(["sync", "--choose", ...choices])).stdout).toContain("held back");
  expect(laptop.entries().tool).toEqual({ ...mine, description: "theirs" });
  expect((await laptop.cli(["sync", "--yes", "--choose", choices[0]!])).code).toBe(0);
  expect(await laptop.cli(["sync"])).toMatchObject({ code: 0, stdout: expect.stringContaining("edited here") });
  expect(laptop.entries().tool).toEqual({ command: "theirs", timeout: 1, description: "theirs" });
});

test("an edit follows its server to a new name, which needs a yes", async () => {
  const { laptop, add, host } = await freshTeam();
  await add("tool", { command: "first" });
  await laptop.cli(["sync", "--yes"]);
  writeFile(laptop.projectFile, { mcpServers: { tool: { command: "first", toolExposure: { drop: "hidden" } } } });
  await host.api.patch("/scopes/shop/servers/tool", { name: "gadget", entry: { command: "second", timeout: 5 } });
  expect((await laptop.cli(["sync"])).stderr).toContain('"gadget" is the new name of "tool"');
  const merged = { timeout: 5, toolExposure: { drop: "hidden" } };
  expect(laptop.entries()).toEqual({ tool: { command: "first", ...merged } });
  expect((await laptop.cli(["sync", "--yes"])).code).toBe(0);
  expect(laptop.entries()).toEqual({ gadget: { command: "second", ...merged } });
});

test("a key that was for an earlier server of the same name is replaced", async () => {
  const { laptop, add, host, mate } = await freshTeam();
  const options = { runsOn: "host", throughToolyard: true };
  await add("tool", { command: "first" }, options);
  await laptop.cli(["sync", "--yes"]);
  const [before] = laptop.auth();
  await host.api.delete("/scopes/shop/servers/tool");
  await add("tool", { command: "another" }, options);
  await laptop.cli(["sync"]);
  expect(laptop.auth()[0].tokens).not.toEqual(before.tokens);
  expect((await mate.get("/keys")).keys.flatMap(({ server }: any) => server ?? [])).toEqual(["tool"]);
});
