import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { writeFile } from "../support/scratch.ts";
import { filesystemServer } from "../support/servers.ts";
import { sharedToolyard, UNRULY, unruly } from "../support/shared-toolyard.ts";
import { hasBubblewrap } from "./confinement/yard.ts";

const yard = sharedToolyard({ COLOUR: "teal", EMPTY: "" });
const { scratch } = yard;
const keyIn = (folder: string) => yard.toolyard.createKey({ folder });

describe("values", () => {
  test("are filled in by Pi's rules, in env and never in args", async () => {
    const env = {
      A: "${COLOUR}-$COLOUR",
      B: "pa$$word",
      C: "$!literal",
      D: "!printf ' from %s ' shell",
      E: "${COLOUR:-x} $1",
    };
    const about = await (await yard.add({ ...unruly("${COLOUR}"), env })).json("about");
    expect(about.env).toMatchObject({
      A: "teal-teal",
      B: "pa$word",
      C: "!literal",
      D: "from shell",
      E: "${COLOUR:-x} $1",
    });
    expect(about.argv).toEqual(["${COLOUR}"]);
  });

  test.each([
    ["${UNSET_NAME}", /env\.A needs UNSET_NAME, which is unset or empty/],
    ["${EMPTY}", /needs EMPTY/],
    ["!exit 4", /`exit 4`, which exited with code 4/],
    ["!true", /printed nothing/],
    ["!yes", /printed over 1 MiB/],
  ])("%s fails the server, and the error says why", async (A, message) => {
    const { error } = await (await yard.add({ ...unruly(), env: { A } })).call("about");
    expect(error).toMatchObject({ code: "server_down", message: expect.stringMatching(message) });
  });

  test("a header's command runs once for a connection", async () => {
    const runs = join(scratch.root, "runs");
    const server = await yard.add({
      ...(await yard.entry({ transport: "http", modern: true })),
      headers: { "X-Team": `!echo blue | tee -a ${runs}` },
    });
    for (const text of ["a", "b"]) expect(await server.call("echo", { text })).toEqual({ text });
    expect(readFileSync(runs, "utf8")).toBe("blue\n");
  });
});

describe("the environment", () => {
  test("of the owner's own server is the host's, without Toolyard's settings", async () => {
    const { env } = await (await yard.add(unruly())).json("about");
    expect(env.COLOUR).toBe("teal");
    expect(Object.keys(env).filter((name) => name.startsWith("TOOLYARD_"))).toEqual([]);
  });

  test("of a project's server is a small safe one, plus its env", async () => {
    const { api, addServer } = yard.toolyard;
    await api.post("/scopes", { slug: "shop" });
    await addServer("team", { ...unruly(), env: { GIVEN: "yes" } }, { runsOn: "host" }, "shop");
    const { result } = await api.post("/scopes/shop/calls", { name: "team__about" });
    expect(Object.keys(JSON.parse(result.content[0].text).env).sort()).toEqual([
      "GIVEN",
      "HOME",
      "MCP_HOST_RUN",
      "PATH",
      "TMPDIR",
    ]);
  });
});

describe("where a server runs", () => {
  test("~/ is the home folder in command, args and cwd, and only at the start", async () => {
    mkdirSync(join(scratch.home, "work"));
    symlinkSync(process.execPath, join(scratch.home, "node"));
    const about = await (
      await yard.add({ command: "~/node", args: [UNRULY, "~/a", "--p=~/a"], cwd: "~/work" })
    ).json("about");
    expect(about).toMatchObject({ cwd: join(scratch.home, "work"), argv: [join(scratch.home, "a"), "--p=~/a"] });
  });

  test("without a folder it gets an empty one", async () => {
    const server = await yard.add(unruly());
    expect(readdirSync((await server.json("about")).cwd)).toEqual([]);
    expect((await server.report()).folder).toBeNull();
  });

  test("a folder that has gone is named, also when a value's command would run there", async () => {
    const folder = mkdtempSync(join(yard.scratch.root, "gone-"));
    const key = await yard.toolyard.createKey({ folder });
    rmSync(folder, { recursive: true });
    const { name } = await yard.add({ ...unruly(), env: { MODE: "!echo test" } });
    const { text } = await (await yard.connect({}, "/mcp", key)).call(`${name}__about`);
    expect(text).toContain(`its folder ${folder} does not exist`);
  });

  test("a relative cwd starts from the key's folder", async () => {
    const { call } = await (await yard.add({ ...unruly(), cwd: "src" })).connect({}, await keyIn(scratch.shop));
    expect(JSON.parse((await call("about")).text).cwd).toBe(join(scratch.shop, "src"));
  });

  test.each([
    [{ command: "no-such-program" }, 'the program "no-such-program" was not found'],
    [{ command: join(scratch.shop, "README.md") }, "is not executable"],
    [{ ...unruly(), cwd: join(scratch.shop, "gone") }, "gone does not exist"],
  ])("a start that cannot work says why: %#", async (entry, message) => {
    expect((await (await yard.add(entry)).call("about")).error).toMatchObject({
      code: "server_down",
      message: expect.stringContaining(message),
    });
  });

  test.each([
    ["a moved virtualenv", "#!/gone/.venv/bin/python -u\n", '"/gone/.venv/bin/python"'],
    ["Windows line ends", "#!/bin/sh\r\n", '"/bin/sh\\r"'],
  ])("a script's missing interpreter is named: %s", async (_, text, interpreter) => {
    const cwd = mkdtempSync(join(scratch.root, "script-"));
    writeFileSync(join(cwd, "serve"), text, { mode: 0o755 });
    for (const entry of [
      { command: "./serve", cwd },
      { command: "serve", env: { PATH: cwd } },
    ])
      for (const options of hasBubblewrap ? [{}, { confine: {} }] : [{}])
        expect((await (await yard.add(entry, options)).call("about")).error.message).toContain(
          `names the interpreter ${interpreter}, which was not found`,
        );
  });
});

describe("protocol", () => {
  test("auto opens with initialize", async () => {
    const server = await yard.add(unruly());
    expect(await server.json("received", { method: "server/discover" })).toEqual([]);
    expect(await server.json("received", { method: "initialize" })).toMatchObject([
      { params: { protocolVersion: "2025-11-25" } },
    ]);
  });

  test("2026-07-28 sends no handshake, and does not fall back", async () => {
    const modern = await yard.add({ ...unruly("--modern"), protocol: "2026-07-28" });
    expect(await modern.json("received", { method: "initialize" })).toEqual([]);
    const older = await yard.add({ ...unruly(), protocol: "2026-07-28" });
    expect((await older.call("about")).error).toMatchObject({
      code: "server_down",
      message: expect.stringContaining("2026-07-28"),
    });
  });
});

describe.each([false, true])("roots and sampling (2026-07-28 server: %s)", (modern) => {
  const local = unruly(...(modern ? ["--modern"] : []));
  const capabilities = { roots: {}, sampling: {} };

  test("are off until turned on", async () => {
    const { call } = await (await yard.add(local)).connect({ capabilities }, await keyIn(scratch.shop));
    expect(JSON.parse((await call("about")).text).capabilities).not.toHaveProperty("roots");
    expect((await call("ask_model")).text).toContain("Turn on sampling");
    expect(await call("ask_roots").then(({ text }) => text, String)).toContain("Turn on roots");
  });

  test("roots name the folder, and sampling reaches the client's model", async () => {
    const server = await yard.add(local, { roots: true, sampling: true });
    for (const modernClient of [false, true]) {
      const { call, client } = await server.connect({ capabilities, modern: modernClient }, await keyIn(scratch.shop));
      client.setRequestHandler("sampling/createMessage", () => ({
        model: "m",
        role: "assistant",
        content: { type: "text", text: "Paris" },
      }));
      expect(JSON.parse((await call("ask_roots")).text)).toEqual([
        { uri: pathToFileURL(scratch.shop).href, name: "shop" },
      ]);
      expect((await call("ask_model")).text).toBe("Paris");
    }
  });

  test("a remote server without a folder gets the client's roots, less those that lead to credentials", async () => {
    const server = await yard.add(await yard.entry({ transport: "http", modern }), { roots: true });
    const offered = [scratch.shop, scratch.home, scratch.agentDir, scratch.toolyardHome, "/"].map((path) => ({
      uri: pathToFileURL(path).href,
    }));
    for (const modernClient of [false, true]) {
      const { call, client } = await server.connect({ capabilities, modern: modernClient });
      client.setRequestHandler("roots/list", () => ({ roots: [...offered, { uri: "file:///bad%zz" }] }));
      expect(JSON.parse((await call("ask_roots")).text)).toEqual([offered[0]]);
    }
  });
});

test("the agent folder is never offered as a root, so the filesystem server keeps its own limits", async () => {
  const signIns = join(scratch.agentDir, "private.json");
  writeFile(signIns, { token: "kept" });
  symlinkSync(scratch.agentDir, join(scratch.root, "alias"));
  const [files, probe] = [
    await yard.add(filesystemServer(scratch.shop), { roots: true }),
    await yard.add(unruly(), { roots: true }),
  ];
  for (const folder of [
    scratch.agentDir,
    join(scratch.home, ".pi"),
    scratch.home,
    scratch.root,
    scratch.toolyardHome,
    join(scratch.root, "alias"),
  ]) {
    const { call } = await probe.connect({}, await keyIn(folder));
    expect(JSON.parse((await call("about")).text).capabilities, folder).not.toHaveProperty("roots");
  }
  const { call } = await files.connect({}, await keyIn(scratch.agentDir));
  expect((await call("read_text_file", { path: signIns })).text).toContain("Access denied");
});
