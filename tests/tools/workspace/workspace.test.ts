import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, guardedYard } from "../guardrails/yard.ts";
import { isRunning, processesIn } from "../../support/processes.ts";
import { writeFile } from "../../support/scratch.ts";
import { join as joinTeam } from "../../support/team.ts";

const yard = guardedYard({ TOOLYARD_LOG_LEVEL: "warn", SHOP_COLOUR: "green" });
const { scratch } = yard;
const WORKSPACE = "/scopes/me/workspace";
let folders = 0;

/** What a script returns, or `{ error }` for what it throws. */
async function valueOf(gateway, expression: string) {
  const { text } = await gateway.script(
    `try { return JSON.stringify(await (${expression})) } catch (error) { return { error: error.message } }`,
  );
  return JSON.parse(text.slice(text.indexOf("Output:") + "Output:".length));
}

async function openWorkspace(files: Record<string, string> = {}) {
  const folder = join(scratch.root, `work${++folders}`);
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFile(join(folder, name), text);
  await yard.toolyard.api.put(WORKSPACE, { folder });
  const gateway = await yard.connect();
  const use = (tool: string, args: object) => valueOf(gateway, `tools.${tool}(${JSON.stringify(args)})`);
  return { folder, gateway, use, onDisk: (name: string) => readFileSync(join(folder, name), "utf8") };
}

/** A command whose grandchild ignores SIGTERM. */
const STUBBORN = `bash -c 'trap "" TERM; echo $$ > pid; sleep 600' & wait`;
const pidIn = (folder: string) =>
  eventually(() => Number(/^\d+(?=\n)/.exec(readFileSync(join(folder, "pid"), "utf8"))![0]));
const gone = (pid: number) => eventually(() => expect(isRunning(pid)).toBe(false));

test("with no MCP server, one script lists the shop, reads four files at once and counts", async () => {
  const gateway = await yard.connect();
  expect(await gateway.toolNames()).toEqual([]);
  const enabled = await yard.toolyard.cli(["workspace", "enable", "."]);
  expect(enabled.stdout).toContain(scratch.shop);
  expect(enabled.stderr).toContain("real shell");
  const { tools } = await gateway.client.listTools(undefined, { cacheMode: "refresh" });
  expect(tools).toMatchObject([{ name: "codemode", description: expect.stringContaining("tools.bash(") }]);

  const { text } = await gateway.script(String.raw`
    const paths = (await tools.bash({ command: "ls src/*.js test/*.js" })).output.trim().split("\n");
    const all = (await Promise.all(paths.map((path) => tools.read({ path })))).join("\n");
    return { files: paths.length, functions: all.match(/^export function/gm).length, tests: all.match(/^test\(/gm).length };`);
  expect(text).toContain('{"files":4,"functions":3,"tests":3}');

  await yard.toolyard.cli(["workspace", "disable"]);
  expect(await gateway.toolNames()).toEqual([]);
  expect((await gateway.call("bash", { command: "true" })).errorCode).toBe("unknown_tool");
});

test("the signature in a refusal says what the script would really get", async () => {
  const { use } = await openWorkspace();
  expect((await use("write", { path: "a" })).error).toMatch(/\): Promise<string>;$/);
  expect((await use("bash", {})).error).toContain("Promise<{ output: string;");
});

test("a folder that holds or lies in credentials, or is no folder, is refused", async () => {
  const link = join(scratch.root, "to-home");
  symlinkSync(scratch.home, link);
  const { root, home, toolyardHome, agentDir, shop } = scratch;
  for (const folder of [root, home, toolyardHome, agentDir, link, "shop", join(shop, "README.md"), join(shop, "no")]) {
    const { body } = await yard.toolyard.api.request("PUT", WORKSPACE, { folder });
    expect(body.error?.fields, folder).toHaveProperty("folder");
  }
});

describe("files", () => {
  test("no path leaves the folder", async () => {
    const { folder, use } = await openWorkspace({ "in.txt": "inside" });
    const outside = `${folder}-sibling`;
    writeFile(join(outside, "out.txt"), "outside");
    symlinkSync(outside, join(folder, "dir"));
    symlinkSync(join(outside, "out.txt"), join(folder, "file"));
    symlinkSync(join(outside, "new"), join(folder, "dangling"));
    symlinkSync("loop", join(folder, "loop"));
    symlinkSync("in.txt", join(folder, "fine"));
    const paths = [`../work${folders}-sibling/out.txt`, join(outside, "out.txt"), "~/new", "no/../../new"];
    for (const path of [...paths, "file", "dir/out.txt", "dir/new/deep", "dangling", "dangling/deep", "loop"])
      for (const tool of ["read", "write", "edit"]) {
        const result = await use(tool, { path, content: "x", edits: [{ oldText: "outside", newText: "x" }] });
        expect(result.error, `${tool} ${path}`).toContain("not inside the workspace");
      }
    expect(readFileSync(join(outside, "out.txt"), "utf8")).toBe("outside");
    expect(existsSync(join(outside, "new"))).toBe(false);
    expect(await use("read", { path: "fine" })).toBe("inside");
    expect(await use("read", { path: join(folder, "in.txt") })).toBe("inside");

    renameSync(folder, `${folder}-moved`);
    symlinkSync(outside, folder);
    expect((await use("read", { path: "out.txt" })).error).toContain("gone or no longer safe");
  });

  test("read gives ranges, says where to go on, and refuses what is no file", async () => {
    const { folder, use } = await openWorkspace({
      abc: "a\nb\nc\n",
      empty: "",
      many: "x\n".repeat(2500),
      wide: `${"é".repeat(20_000)}\n`.repeat(2) + "y".repeat(60_000),
      "dot.png": "bytes",
    });
    execFileSync("mkfifo", [join(folder, "pipe")]);
    expect(await use("read", { path: "abc" })).toBe("a\nb\nc\n");
    expect(await use("read", { path: "empty" })).toBe("");
    expect(await use("read", { path: "abc", offset: 2, limit: 1 })).toBe(
      "b\n\n[Lines 2-2 of 3. Use offset=3 to continue.]",
    );
    expect(await use("read", { path: "many" })).toContain("offset=2001");
    expect(await use("read", { path: "wide" })).toContain("offset=2");
    expect(await use("read", { path: "wide", offset: 3 })).toContain("Line 3 alone");
    expect(await use("read", { path: "dot.png" })).toMatchObject({
      type: "image",
      mimeType: "image/png",
      data: btoa("bytes"),
    });
    expect((await use("read", { path: "abc", offset: 9 })).error).toContain("3 lines");
    expect((await use("read", { path: "pipe" })).error).toContain("not a regular file");
    expect((await use("write", { path: ".", content: "" })).error).toContain("is a folder");
    expect((await use("read", { path: "missing" })).error).toContain("no file missing");
  });

  test("write makes folders; edit makes all of its edits or none, and keeps the rest of the file", async () => {
    const { folder, gateway, use, onDisk } = await openWorkspace();
    expect(await use("write", { path: "a/b/c", content: "one two three" })).toBe("Successfully wrote to a/b/c");
    const edit = (...pairs) =>
      use("edit", { path: "a/b/c", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
    expect((await edit(["one", "1"], ["four", "4"])).error).toContain("edits[1].oldText is not in it");
    expect((await edit(["t", "T"])).error).toContain("more than once");
    expect((await edit(["one two", ""], ["two three", ""])).error).toContain("overlaps");
    expect(await edit(["three", "one"], ["one", "$&"])).toBe("Successfully replaced 2 block(s) in a/b/c.");
    await valueOf(
      gateway,
      `Promise.all(["$&", "two", "one"].map((oldText, at) => tools.edit({ path: "a/b/c", oldText, newText: "" + at })))`,
    );
    expect(onDisk("a/b/c")).toBe("0 1 2");

    writeFileSync(join(folder, "dos"), "\uFEFFa\r\nb\r\n", { mode: 0o700 });
    await use("edit", { path: "dos", edits: [{ oldText: "a\nb", newText: "a\nx\nb" }] });
    expect(onDisk("dos")).toBe("\uFEFFa\r\nx\r\nb\r\n");
    expect(statSync(join(folder, "dos")).mode & 0o777).toBe(0o700);
    writeFileSync(join(folder, "latin"), Buffer.from("año", "latin1"));
    expect((await use("edit", { path: "latin", oldText: "a", newText: "b" })).error).toContain("not UTF-8");
  });
});

describe("bash", () => {
  test("resolves for any exit code, and gets no TOOLYARD_ variable", async () => {
    const { use } = await openWorkspace();
    expect(await use("bash", { command: "cat; echo oops >&2; exit 3" })).toEqual({
      output: "oops\n",
      truncated: false,
      exit_code: 3,
      wall_time_seconds: expect.any(Number),
    });
    const { output } = await use("bash", { command: "env" });
    expect(output).toContain("SHOP_COLOUR=green");
    expect(output).not.toContain("TOOLYARD_");
  });

  test("long output keeps its start and its end", async () => {
    const { gateway } = await openWorkspace();
    const result = await valueOf(
      gateway,
      `tools.bash({ command: "seq 1000000" }).then(({ output, truncated }) => ({ truncated, size: output.length, ends: output.slice(0, 4) + output.slice(-15) }))`,
    );
    expect(result).toMatchObject({ truncated: true, ends: "1\n2\n999999\n1000000\n" });
    expect(result.size).toBeLessThan(1024 * 1024 + 100);
  });

  test("the whole group ends on a timeout, a cancel and when the tools are turned off", async () => {
    const timed = await openWorkspace();
    expect((await timed.use("bash", { command: STUBBORN, timeout: 2 })).error).toContain("timed out after 2 s");
    await gone(await pidIn(timed.folder));

    const cancelled = await openWorkspace();
    const abort = new AbortController();
    const code = `await tools.bash(${JSON.stringify({ command: STUBBORN })})`;
    cancelled.gateway.client
      .callTool({ name: "codemode", arguments: { code } }, { signal: abort.signal })
      .catch(String);
    const pid = await pidIn(cancelled.folder);
    abort.abort();
    await gone(pid);

    const disabled = await openWorkspace();
    const running = disabled.use("bash", { command: STUBBORN });
    await pidIn(disabled.folder);
    await yard.toolyard.api.delete(WORKSPACE);
    expect((await running).error).toContain("turned off");
    await gone(await pidIn(disabled.folder));
  });
});

describe("who reaches them", () => {
  const callBash = async (key: string, scope = "me") => {
    const response = await fetch(`${yard.toolyard.url}/api/v1/scopes/${scope}/calls`, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
      body: JSON.stringify({ name: "bash", arguments: { command: "echo $PWD $SHOP_COLOUR" } }),
    });
    const { result, error } = (await response.json()) as any;
    return error?.code ?? result.content[0].text.trim();
  };

  test("approval rules go by their annotations", async () => {
    const { use } = await openWorkspace({ a: "a" });
    const { api } = yard.toolyard;
    await api.put("/scopes/me/approval-rules", { rules: [{ tools: "*", when: "writing", action: "deny" }] });
    expect(await use("read", { path: "a" })).toBe("a");
    for (const tool of ["write", "edit", "bash"])
      expect((await use(tool, { path: "a", content: "", command: "true" })).error).toContain("denied");
    await api.put("/scopes/me/approval-rules", { rules: [] });
  });

  test("not a key for one server, another person, a project's key until enabled there, or its saved scripts", async () => {
    const { toolyard } = yard;
    const { folder } = await openWorkspace();
    const { name } = await yard.addNotes();
    expect(await callBash(yard.key)).toBe(`${folder} green`);
    expect(await callBash(await toolyard.createKey({ server: name }))).toBe("unknown_tool");

    await toolyard.api.post("/scopes", { slug: "shop" });
    const key = await toolyard.createKey({}, "shop");
    expect(await callBash(key, "shop")).toBe("unknown_tool");
    await toolyard.cli(["workspace", "enable", scratch.shop, "--project", "shop"]);
    expect(await callBash(key, "shop")).toBe(scratch.shop);
    const admin = await joinTeam(toolyard, "other@example.test", { role: "admin" });
    expect(await callBash(await admin.createKey("shop"), "shop")).toBe("unknown_tool");

    const script = { name: "lister", description: "Lists", code: 'return await tools.bash({ command: "ls" })' };
    for (const scope of ["shop", "me"]) await toolyard.api.post(`/scopes/${scope}/scripts`, script);
    const inProject = await yard.connect({}, "/mcp/projects/shop", key);
    expect((await inProject.call("lister")).text).toContain("A project's saved script cannot use");
    expect((await (await yard.connect()).call("lister")).text).toContain('"exit_code":0');
  });

  test("a demoted admin loses them at once, and a promotion does not bring them back", async () => {
    const admin = await joinTeam(yard.toolyard, "admin@example.test", { role: "admin" });
    const folder = join(scratch.root, "admins");
    mkdirSync(folder);
    await admin.put(WORKSPACE, { folder });
    const key = await admin.createKey();
    expect(await callBash(key)).toBe(folder);
    (await yard.connect({}, "/mcp", key)).call("bash", { command: STUBBORN }).catch(String);
    await pidIn(folder);
    expect(processesIn(folder)).not.toEqual([]);

    await yard.toolyard.api.patch(`/people/${admin.id}`, { role: "member" });
    expect(await callBash(key)).toBe("unknown_tool");
    await eventually(() => expect(processesIn(folder)).toEqual([]));
    expect((await admin.request("PUT", WORKSPACE, { folder })).status).toBe(403);
    await yard.toolyard.api.patch(`/people/${admin.id}`, { role: "admin" });
    expect(await callBash(key)).toBe("unknown_tool");
  });
});

// Last, since it stops the Toolyard that the tests share.
test("shutting down ends a running command", async () => {
  const { folder, use } = await openWorkspace();
  use("bash", { command: STUBBORN }).catch(String);
  const pid = await pidIn(folder);
  await yard.toolyard.stop();
  expect(isRunning(pid)).toBe(false);
});
