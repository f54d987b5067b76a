import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { converseWithPi } from "../../support/pi.ts";
import { processesIn } from "../../support/processes.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { join as joinTeam } from "../../support/team.ts";
import { callAs, hasBubblewrap, listenOnLoopback, SHELL_SERVER, shellServer } from "./yard.ts";

const yard = sharedToolyard({ HOST_TOKEN: "of-the-owner", LANG: "C" });
const { scratch } = yard;
const sh = (server: string, command: string) => callAs(yard.toolyard.api, "me", `${server}__sh`, { command });
const nodeRuns = (code: string) => `${process.execPath} --no-warnings -e '${code}'`;
const fetches = (host: string) =>
  nodeRuns(`fetch("http://${host}/a?b").then((r) => r.ok ? r.text() : "refused", () => "refused").then(console.log)`);

describe.skipIf(!hasBubblewrap)("toolyard mcp add --confine", () => {
  test("gives it the folders, hosts and variables that are named, and Pi gets it through Toolyard", async () => {
    const reached: string[] = [];
    const listed = await listenOnLoopback((request, response) => response.end(`listed ${request.url}`));
    const other = await listenOnLoopback((request, response) => (reached.push(request.url!), response.end()));
    const flags = ["--confine", "--allow-folder", "src", "--allow-host", listed, "--env", "GIVEN=yes"];
    const command = ["--exposure", "direct", "--", process.execPath, SHELL_SERVER];
    expect(await yard.toolyard.cli(["mcp", "add", "boxed", ...flags, ...command])).toMatchObject({ code: 0 });

    expect(await sh("boxed", `echo made > ${scratch.shop}/src/new; ls ${scratch.shop}`)).toBe("src");
    expect(readFileSync(join(scratch.shop, "src/new"), "utf8")).toBe("made\n");
    const names = (await sh("boxed", "env | cut -d= -f1 | grep -vi proxy | sort")).split("\n");
    expect(names).toEqual(["GIVEN", "HOME", "MCP_HOST_RUN", "PATH", "PWD", "TMPDIR"]);

    expect(await sh("boxed", fetches(listed))).toBe("listed /a?b");
    expect(await sh("boxed", fetches(other))).toBe("refused");
    const gets = (host: string) => nodeRuns(`http.get("http://${host}/plain", (r) => r.pipe(process.stdout))`);
    expect([await sh("boxed", gets(listed)), await sh("boxed", gets(other))]).toEqual(["listed /plain", ""]);
    for (const host of [listed, other])
      expect(await sh("boxed", `NODE_USE_ENV_PROXY= ${fetches(host)}`)).toBe("refused");
    expect(reached).toEqual([]);
    expect(JSON.stringify(await yard.toolyard.api.get("/scopes/me/servers/boxed/log"))).toContain(
      `refused a connection to ${other}`,
    );

    await yard.toolyard.api.patch("/scopes/me/servers/boxed", { options: { throughToolyard: false } });
    const url = `${yard.toolyard.url}/mcp/servers/boxed`;
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({ boxed: { url, exposure: "direct" } });
    // Pi is started in the shop, which does not open the shop.
    const args = { command: `ls ${scratch.shop}` };
    expect((await converseWithPi(scratch, [{ tool: "mcp__boxed__sh", args }])).toolResults).toEqual(["src"]);

    expect(await yard.toolyard.cli(["unlink", "--agent"])).toMatchObject({ code: 0 });
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({});
    expect(await yard.toolyard.cli(["link", "--agent"])).toMatchObject({ code: 0 });
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({ boxed: { url, exposure: "direct" } });
  }, 120_000);

  test("a client's folder is where it runs, and shows only what the entry names", async () => {
    const server = await yard.add(shellServer("test"), { confine: {} });
    const { call } = await server.connect({}, await yard.toolyard.createKey({ folder: scratch.shop }));
    expect((await call("sh", { command: "pwd; ls" })).text).toBe(`${scratch.shop}\ntest`);
  });

  test("the host * gives it the host's network, and a change of hosts restarts it", async () => {
    const host = await listenOnLoopback((_, response) => response.end("hello"));
    const { name, path } = await yard.add(shellServer(), { confine: { hosts: ["*"] } });
    expect(await sh(name, fetches(host))).toBe("hello");
    await yard.toolyard.api.patch(path, { options: { confine: {} } });
    expect(await sh(name, fetches(host))).toBe("refused");
  });

  test("the owner's !command still reads the owner's files", async () => {
    writeFile(join(scratch.home, ".token"), "from-the-home");
    const { name } = await yard.add({ ...shellServer(), env: { WORD: "!cat ~/.token" } }, { confine: {} });
    expect(await sh(name, `test $WORD = from-the-home -a ! -e ${scratch.home}/.token && echo yes`)).toBe("yes");
  });

  test("a folder's git hooks are writable only when they are given themselves", async () => {
    const hooks = join(scratch.shop, ".git/hooks");
    mkdirSync(hooks, { recursive: true });
    const writes = async (...folders: string[]) =>
      sh((await yard.add(shellServer(), { confine: { folders } })).name, `test -w ${hooks} && echo yes || echo no`);
    expect([await writes(scratch.shop), await writes(scratch.shop, hooks)]).toEqual(["no", "yes"]);
  });

  test("it reaches a listed host through the host's own proxy, and ends when Toolyard is killed", async () => {
    const tunnels: string[] = [];
    const proxy = createServer().listen(0, "127.0.0.1");
    proxy.on("connect", ({ url }, socket) => {
      tunnels.push(url!);
      socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
      socket.once("data", () => socket.end("HTTP/1.1 200 OK\r\ncontent-length: 7\r\n\r\nproxied"));
    });
    await once(proxy, "listening");
    onTestFinished(() => void proxy.close());
    const env = { HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` };
    const toolyard = await freshToolyard(freshScratch(), { env });
    await toolyard.addServer("boxed", shellServer(), { confine: { hosts: ["listed.test"] } });
    const run = (command: string) => callAs(toolyard.api, "me", "boxed__sh", { command });
    expect([await run(fetches("listed.test")), await run(fetches("other.test"))]).toEqual(["proxied", "refused"]);
    expect(tunnels).toEqual(["listed.test:80"]);

    const folder = await run("setsid sleep 600 >/dev/null 2>&1 & pwd");
    expect(processesIn(folder)).not.toEqual([]);
    await toolyard.stop("SIGKILL");
    await expect.poll(() => processesIn(folder)).toEqual([]);
  });

  test("with every host allowed, it is told of the host's own proxy, though not of its password", async () => {
    const env = { HTTPS_PROXY: "http://me:pa55word@proxy.test:3128", NO_PROXY: "corp.test" };
    const toolyard = await freshToolyard(freshScratch(), { env });
    await toolyard.addServer("boxed", shellServer(), { confine: { hosts: ["*"] } });
    const told = await callAs(toolyard.api, "me", "boxed__sh", { command: "echo $HTTPS_PROXY $NO_PROXY" });
    expect(told).toBe("http://proxy.test:3128 corp.test");
  });

  test("a stream over plain HTTP opens before its first event", async () => {
    const host = await listenOnLoopback((_, response) => response.writeHead(200).flushHeaders());
    const { name } = await yard.add(shellServer(), { confine: { hosts: [host] } });
    const opens = `http.get("http://${host}/", (r) => (console.log(r.statusCode), process.exit()))`;
    expect(await sh(name, `timeout 5 ${nodeRuns(opens)}`)).toBe("200");
  });

  test("a trial is confined too", async () => {
    const entry = { command: "sh", args: ["-c", 'echo "token: [$HOST_TOKEN]" >&2'] };
    expect(await yard.toolyard.api.post("/scopes/me/trials", { name: "t", entry, confine: {} })).toContain("token: []");
  });

  test.each([
    [{ command: "no-such-program" }, {}, 'the program "no-such-program" was not found'],
    [shellServer(), { folders: ["~/gone"] }, "gone does not exist"],
    [{ ...shellServer(), env: { A: "a\0--bind\0/\0/" } }, {}, "null character"],
    [{ command: "sh", args: ["-c", "exit 3"] }, {}, "exited with code 3"],
  ])("a start that cannot work says why: %#", async (entry, confine, message) => {
    expect(await sh((await yard.add(entry, { confine })).name, "true")).toContain(message);
  });

  test.each([
    [["--allow-host", "a.example", "--", "x"], "need --confine"],
    [["--confine", "--url", "https://a.example"], "only for a server with a command"],
    [["--confine", "--allow-host", "https://a.example/", "--", "x"], "Enter a host"],
    [["--confine", "--project", "agents", "--", "x"], "only if it runs on the host"],
  ])("%j is refused", async (flags, message) => {
    await yard.toolyard.api.request("POST", "/scopes", { slug: "agents" });
    const { code, stderr } = await yard.toolyard.cli(["mcp", "add", "slip", ...flags]);
    expect([code === 0, stderr]).toEqual([false, expect.stringContaining(message)]);
  });
});

test.skipIf(process.platform !== "linux").each([
  ["missing", undefined, "bubblewrap is not installed"],
  ["not allowed", 'test "$1" = --help && echo --bind-fd && exit; echo "No permissions" >&2; exit 1', "No permissions"],
])("where bubblewrap is %s, the server does not start, and it and doctor say why", async (_, script, reason) => {
  const machine = freshScratch();
  const [bin, started] = [join(machine.root, "bin"), join(machine.root, "started")];
  mkdirSync(bin);
  symlinkSync(process.execPath, join(bin, "node"));
  if (script) writeFileSync(join(bin, "bwrap"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const toolyard = await freshToolyard(machine, { env: { PATH: bin } });
  await toolyard.api.post("/scopes", { slug: "shop" });
  const viewer = await joinTeam(toolyard, "viewer@example.test");
  await toolyard.api.put(`/scopes/shop/members/${viewer.id}`, { role: "viewer" });
  const entry = { command: "/bin/sh", args: ["-c", `: > ${started}; exec node ${SHELL_SERVER}`] };
  await toolyard.addServer("box", entry, { runsOn: "host" }, "shop");
  const call = () => callAs(viewer, "shop", "box__sh", { command: "echo ran" });

  expect(await call()).toMatch(new RegExp(`"box" cannot start: it has to be confined.*${reason}`));
  expect(existsSync(started)).toBe(false);
  const { code, stdout } = await toolyard.cli(["doctor"]);
  expect([code, stdout]).toEqual([1, expect.stringMatching(new RegExp(`${reason}[^]*problem.*"box" does not start`))]);

  await toolyard.api.patch("/scopes/shop/servers/box", { options: { confine: false } });
  expect(await call()).toBe("ran");
  expect(await toolyard.cli(["doctor"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("act as the owner"),
  });
});
