import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { personsEnvironment } from "../../server/host/read-settings.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { piMcpList, runPi } from "../support/pi.ts";
import { isRunning } from "../support/processes.ts";
import { readJson, ROOT, writeFile } from "../support/scratch.ts";
import { echoServer, filesystemServer } from "../support/servers.ts";
import { runToolyard } from "../support/toolyard.ts";

const words = ({ command, args }: { command: string; args: string[] }) => ["--", command, ...args];

async function busyPort() {
  const listener = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void listener.close());
  await once(listener, "listening");
  return String((listener.address() as any).port);
}

describe("toolyard mcp", () => {
  test("writes what pi mcp add writes for the same flags", async () => {
    const [ours, pis] = [freshScratch(), freshScratch()];
    const additions = [
      [
        "local",
        "--env",
        "A=b=c",
        "--env",
        "B=${B}",
        "--cwd",
        "~/x",
        "--exposure",
        "direct",
        "--description",
        "Local",
        "--",
        "npx",
        "-y",
        "pkg",
        "--json",
      ],
      ["bare", "npx", "-y", "pkg"],
      ["remote", "--url", "https://example.com/mcp", "--header", "X-A=1", "--bearer-token-env-var", "TOKEN"],
      [
        "signed",
        "--url",
        "https://example.com/mcp",
        "--oauth-client-id",
        "id",
        "--oauth-client-secret",
        "${S}",
        "--oauth-callback-port",
        "8765",
      ],
    ];
    for (const flags of additions) {
      const [mine, theirs] = await Promise.all([
        runToolyard(ours, ["mcp", "add", ...flags]),
        runPi(pis, ["mcp", "add", ...flags]),
      ]);
      expect([mine.code, theirs.code], mine.stderr).toEqual([0, 0]);
    }
    expect(readJson(ours.mcpJson)).toEqual(readJson(pis.mcpJson));
  });

  test("lists as pi mcp list does, with its exit codes", async () => {
    const off = { command: "absent", enabled: false };
    const scratch = freshScratch({
      mcpServers: { "tienda-fs": { ...filesystemServer("."), toolExposure: { "write_*": "hidden" } }, off },
    });
    const { cli } = await freshToolyard(scratch);
    const { code, ...pis } = await piMcpList(scratch);
    const ours = await cli(["mcp", "list", "--json"]);
    expect([ours.code, JSON.parse(ours.stdout)]).toEqual([code, pis]);
    expect((await cli(["mcp", "list"])).stdout).toMatch(
      /tienda-fs: connected, 14 tools \(codemode, global\)[^]*write_file \[hidden\]/,
    );

    await cli(["mcp", "add", "broken", "--", process.execPath, "-e", "console.error('no licence'); process.exit(2)"]);
    const failing = await cli(["mcp", "list"]);
    expect(failing.code).toBe(1);
    expect(failing.stdout).toMatch(/tienda-fs: connected[^]*broken: failed[^]*exited with code 2[^]*no licence/);
    expect((await cli(["mcp", "remove", "broken"])).code).toBe(0);
    expect(await cli(["mcp", "remove", "broken"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Known: tienda-fs, off"),
    });
  });

  test("refuses bad flags and values with exit code 1, and saves nothing", async () => {
    const { cli, scratch } = await freshToolyard();
    const cases: [string[], string][] = [
      [["a b", "--", "x"], "letters, digits"],
      [["a"], "either a command"],
      [["a", "--url", "example.com"], "https://"],
      [["a", "--url", "https://example.com", "--env", "A=1"], "--env is only for"],
      [["a", "--exposure", "loud", "--", "x"], "Choose one of"],
      [["a", "--env", "A", "--", "x"], "NAME=VALUE"],
      [["a", "--colour", "--", "x"], "--colour"],
    ];
    for (const [flags, message] of cases)
      expect(await cli(["mcp", "add", ...flags])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(existsSync(scratch.mcpJson)).toBe(false);
  });
});

test("with no server running, commands work side by side, in their own folder, and leave no process", async () => {
  const scratch = freshScratch();
  const added = await Promise.all(
    ["one", "two", "three"].map((name) => runToolyard(scratch, ["mcp", "add", name, ...words(echoServer())])),
  );
  expect(added.map(({ code }) => code)).toEqual([0, 0, 0]);
  const run = await runToolyard(scratch, ["run", "-", "--json"], {
    input: "return (await tools.mcp__two__about()).content[0].text",
  });
  const about = JSON.parse(
    /\{.*\}/s.exec(
      JSON.parse(run.stdout)
        .content.map((block: any) => block.text)
        .join(""),
    )![0],
  );
  expect(about.cwd).toBe(scratch.shop);
  expect(Object.keys(about.env).filter((name) => name.startsWith("TOOLYARD_"))).toEqual([]);
  expect(isRunning(about.pid)).toBe(false);
  expect((await runToolyard(scratch, ["run", "-"], { input: "throw new Error('no')" })).code).toBe(1);
  expect(JSON.parse((await runToolyard(scratch, ["traces", "--json"])).stdout).traces).toMatchObject([
    { outcome: "error" },
    { tools: ["two/about"] },
  ]);
  expect((await runToolyard(scratch, ["search", "wait", "a", "while", "--server", "one"])).stdout).toMatch(
    /^one__sleep +codemode/,
  );
});

test("a key is printed alone, only calls tools, and stops working when it is revoked", async () => {
  const { cli, url, scratch } = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  const { stdout } = await cli(["key", "create", "--folder", "src"]);
  expect(stdout).toMatch(/^tyk_[\w-]+\n$/);
  const gateway = await connectClient(`${url}/mcp`, stdout.trim());
  expect((await gateway.call("echo__about")).text).toContain(`"cwd":"${join(scratch.shop, "src")}"`);
  const env = { TOOLYARD_URL: url, TOOLYARD_KEY: stdout.trim() };
  expect(await cli(["mcp", "remove", "echo"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("only calls tools"),
  });

  const listed = await cli(["key", "list", "--json"]);
  expect(listed.stdout).not.toContain(stdout.trim());
  await cli(["key", "revoke", JSON.parse(listed.stdout).keys[0].id]);
  await expect(gateway.call("echo__about")).rejects.toThrow("revoked");
  await gateway.close();
});

test("a secret goes in on standard input and reaches its server, with no echo in between", async () => {
  const { cli, api } = await freshToolyard(
    freshScratch({ mcpServers: { echo: { ...echoServer(), env: { A: "${SHOP_TOKEN}" } } } }),
  );
  expect((await cli(["mcp", "list"])).stdout).toContain("needs SHOP_TOKEN");
  expect(JSON.stringify(await cli(["secret", "set", "SHOP_TOKEN"], { input: "pa$s !word\n" }))).not.toContain("!word");
  expect((await cli(["secret", "get", "SHOP_TOKEN"])).stdout).toBe("pa$s !word\n");
  expect((await api.post("/scopes/me/calls", { name: "about" })).result.content[0].text).toContain('"A":"pa$s !word"');
});

test("import previews in Pi's format, saves what is new, and export gives it back", async () => {
  const { cli, scratch } = await freshToolyard();
  const file = join(ROOT, "tests/fixtures/configs/05-codex.toml");
  const expected = readJson(file.replace(".toml", ".expected.json"));
  expect(JSON.parse((await cli(["import", file, "--dry-run"])).stdout)).toEqual(expected);
  expect(existsSync(scratch.mcpJson)).toBe(false);
  expect((await cli(["import", "-"], { input: readFileSync(file, "utf8") })).code).toBe(0);
  expect(readJson(scratch.mcpJson)).toEqual(expected);
  expect(Object.keys(JSON.parse((await cli(["export"])).stdout).mcpServers)).toEqual(Object.keys(expected.mcpServers));
  expect(await cli(["import", file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exists, and was kept"),
  });
  expect(await cli(["import", "-"], { input: '{\n"mcpServers": {\n"a": }}' })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/line 3/i),
  });
});

test("doctor names a missing program, an unset variable, a port in use and an open file", async () => {
  const scratch = freshScratch({
    mcpServers: { python: { command: "uvx", env: { TOKEN: "${ABSENT}", API_KEY: "written-in" } } },
  });
  chmodSync(scratch.mcpJson, 0o644);
  const port = await busyPort();
  const { code, stdout } = await runToolyard(scratch, ["doctor", "--port", port], { env: { PATH: scratch.shop } });
  expect(code).toBe(1);
  for (const finding of [
    '"python" needs uvx',
    "needs ABSENT",
    `Port ${port} is in use`,
    `chmod 600 ${scratch.mcpJson}`,
    "npx is not installed",
  ])
    expect(stdout).toContain(finding);
  const healthy = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
  expect((await healthy.cli(["doctor"])).code).toBe(0);
});

test("an agent gets its tools although a power cut left the running server's file empty", async () => {
  const scratch = freshScratch();
  const file = join(scratch.toolyardHome, "server.json");
  writeFile(file, "");
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" })}\n`;
  expect(JSON.parse((await runToolyard(scratch, ["stdio"], { input })).stdout)).toMatchObject({ id: 1, result: {} });
  await expect.poll(() => existsSync(file), { timeout: 30_000 }).toBe(false);
});

describe("toolyard serve", () => {
  test("says what to do about a port in use, or a second Toolyard on its home folder", async () => {
    const { cli, url } = await freshToolyard();
    expect(await cli(["serve", "--port", "0"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`at ${url}`),
    });
    expect(await runToolyard(freshScratch(), ["--port", await busyPort()])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("is in use"),
    });
    expect((await cli(["open", "--print"])).stdout).toMatch(new RegExp(`^${url}/signin#[\\w-]+\n$`));
  });

  test("on SIGTERM finishes its calls and writes their traces", async () => {
    const toolyard = await freshToolyard(freshScratch({ mcpServers: { echo: echoServer() } }));
    const call = toolyard.api.post("/scopes/me/calls", { name: "sleep", arguments: { ms: 1500, text: "finished" } });
    await expect.poll(async () => (await toolyard.api.get("/traces?outcome=running")).traces.length).toBe(1);
    const stopped = toolyard.stop();
    expect((await call).result.content[0].text).toBe("finished");
    expect((await stopped).code).toBe(0);
    expect(JSON.parse((await toolyard.cli(["traces", "--json"])).stdout).traces).toMatchObject([{ outcome: "ok" }]);
  });

  test("gives servers the person's PATH, not the one that npm start made", () => {
    const underNpm = {
      npm_lifecycle_event: "start",
      npm_config_local_prefix: "/yard",
      npm_config_cache: "/cache",
      TOOLYARD_SECRET: "s",
    };
    expect(personsEnvironment({ ...underNpm, PATH: "/yard/node_modules/.bin:/npm/node-gyp-bin:/usr/bin" })).toEqual({
      npm_config_cache: "/cache",
      PATH: "/usr/bin",
    });
  });
});
