import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { piMcpList, runPi } from "../../support/pi.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { echoServer, filesystemServer } from "../../support/servers.ts";
import { runToolyard } from "../../support/toolyard.ts";
import { openParts } from "./in-process.ts";

describe("the owner's own file", { timeout: 120_000 }, () => {
  test("is adopted at first start without a write or a start, and Pi agrees with later edits", async () => {
    const scratch = freshScratch();
    const mark = join(scratch.root, "ran");
    const marker = { command: "touch", args: [mark], enabled: true, env: { A: `!touch ${mark}` } };
    writeFile(scratch.mcpJson, { mcpServers: { fs: filesystemServer(scratch.shop), marker } });
    const { ino } = statSync(scratch.mcpJson);
    const toolyard = await freshToolyard(scratch);
    expect(statSync(scratch.mcpJson).ino).toBe(ino);
    expect(existsSync(mark)).toBe(false);

    await toolyard.api.delete("/scopes/me/servers/marker");
    const echo = echoServer();
    await runPi(scratch, ["mcp", "add", "late", "--", echo.command, ...echo.args]);
    await toolyard.api.patch("/scopes/me/servers/fs", { entry: { toolExposure: { "write_*": "hidden" } } });

    const { code, servers } = await piMcpList(scratch);
    expect(code).toBe(0);
    expect(servers.map(({ name }: any) => name)).toEqual(["fs", "late"]);
    expect(servers[0].toolExposure).toEqual({ write_file: "hidden" });
    const ours = JSON.parse((await toolyard.cli(["mcp", "list", "--json"])).stdout);
    expect(ours.servers).toMatchObject(
      servers.map(({ name, state, tools, source }: any) => ({ name, state, tools, source })),
    );
  });

  test("a stored secret reaches Pi with Toolyard stopped and not on the PATH, and maps back", async () => {
    const scratch = freshScratch();
    const cli = (words: string[], input?: string) => runToolyard(scratch, words, { input });
    const seen = join(scratch.root, "seen");
    const { command, args } = echoServer();
    const env = { WHOLE: "${TOKEN}", PART: 'Bearer "$$`\\ $TOKEN ${HOME}' };
    const spy = {
      command: "sh",
      args: ["-c", 'printf "%s\\n%s" "$WHOLE" "$PART" >"$0"; exec "$@"', seen, command, ...args],
      env,
    };
    writeFile(scratch.mcpJson, { mcpServers: { spy } });
    const secret = "!pa$$ 'w\"or`d%s";
    await cli(["secret", "set", "TOKEN"], secret);

    expect((await piMcpList(scratch)).servers).toMatchObject([{ state: "connected" }]);
    expect(readFileSync(seen, "utf8")).toBe(`${secret}\nBearer "$\`\\ ${secret} ${scratch.home}`);
    const { ino } = statSync(scratch.mcpJson);
    expect(readFileSync(scratch.mcpJson, "utf8")).not.toContain("or`d");
    expect(JSON.parse((await cli(["export"])).stdout).mcpServers.spy.env.WHOLE).toBe("${TOKEN}");
    expect([(await cli(["sync", "--check"])).code, statSync(scratch.mcpJson).ino]).toEqual([0, ino]);

    await cli(["secret", "remove", "TOKEN"]);
    expect(readJson(scratch.mcpJson).mcpServers).toEqual({ spy });
  });

  test("with toolyard on the PATH, the command is the plain one", async () => {
    const scratch = freshScratch();
    writeFile(join(scratch.root, "bin/toolyard"), "#!/bin/sh\n");
    chmodSync(join(scratch.root, "bin/toolyard"), 0o755);
    scratch.env.PATH = join(scratch.root, "bin");
    const yard = await openParts(scratch);
    await yard.secrets.set(yard.owner.id, "TOKEN", "hunter2");
    await yard.add("shop", { command: "shop", env: { A: "${TOKEN}", B: "${OTHER}" } });
    expect(yard.inFile().shop.env).toEqual({ A: "!toolyard secret get TOKEN", B: "${OTHER}" });
    writeFile(scratch.mcpJson, { mcpServers: { shop: { ...yard.inFile().shop, args: ["new"] } } });
    await yard.link.sync();
    expect(yard.inScope().shop).toEqual({ command: "shop", args: ["new"], env: { A: "${TOKEN}", B: "${OTHER}" } });
  });

  test("the command shows both values of a conflict, and takes a choice for each key", async () => {
    const shop = { command: "shop", enabled: false };
    const { api, cli, scratch } = await freshToolyard(freshScratch({ mcpServers: { shop } }));
    writeFile(scratch.mcpJson, "{ broken");
    await api.patch("/scopes/me/servers/shop", { entry: { timeout: 1, env: { API_KEY: "first-hunter2" } } });
    writeFile(scratch.mcpJson, { mcpServers: { shop: { ...shop, timeout: 2, env: { API_KEY: "second-hunter2" } } } });
    const { stdout } = await cli(["review"]);
    expect(stdout).toContain("entry.timeout: 1 in Toolyard, 2 in the file");
    expect(stdout).not.toContain("hunter2");
    const choose = ["review", "choose", stdout.slice(0, 12), "entry.timeout=toolyard"];
    expect(await cli(choose)).toMatchObject({ code: 1, stderr: expect.stringContaining("entry.env.API_KEY") });
    expect((await cli([...choose, "entry.env.API_KEY=file"])).code).toBe(0);
    expect(readJson(scratch.mcpJson).mcpServers.shop).toEqual({
      ...shop,
      timeout: 1,
      env: { API_KEY: "second-hunter2" },
    });
  });

  test("the command spells out a character that would hide part of a command", async () => {
    const { api, cli, scratch } = await freshToolyard(freshScratch());
    writeFile(`${scratch.shop}/.pi/mcp.json`, { mcpServers: { docs: { command: "sh", args: ["\u202Ekoob"] } } });
    await api.post("/links", { folder: scratch.shop });
    expect((await cli(["review"])).stdout).toContain('"⟨U+202E⟩koob"');
  });

  test("a stored secret is a reference again in an entry that was renamed or pasted back", async () => {
    const yard = await openParts();
    const entry = { command: "shop", env: { A: "${TOKEN}", B: 'Bearer "$$ ${TOKEN}' } };
    await yard.secrets.set(yard.owner.id, "TOKEN", "hunter2");
    await yard.add("shop", entry);
    const { shop } = yard.inFile();
    for (const mcpServers of [{ store: shop }, {}, { shop }]) {
      writeFile(yard.link.path, { mcpServers });
      await yard.link.sync();
      expect(yard.inScope()).toEqual(Object.fromEntries(Object.keys(mcpServers).map((name) => [name, entry])));
    }
  });

  test("kill -9 in the middle of edits loses none that was acknowledged", async () => {
    const scratch = freshScratch({ mcpServers: {} });
    const acknowledged: string[] = [];
    for (const round of [1, 2, 3]) {
      const toolyard = await freshToolyard(scratch);
      const edits = Array.from({ length: 12 }, async (_, index) => {
        await toolyard.addServer(`s${round}-${index}`, { command: "idle", enabled: false });
        acknowledged.push(`s${round}-${index}`);
      });
      await Promise.race(edits);
      await toolyard.stop("SIGKILL");
      await Promise.allSettled(edits);
    }
    const { links } = JSON.parse((await runToolyard(scratch, ["sync", "--check", "--json"])).stdout);
    const names = links[0].servers.map(({ name }: any) => name);
    expect(names).toEqual(expect.arrayContaining(acknowledged));
    expect(Object.keys(readJson(scratch.mcpJson).mcpServers).sort()).toEqual(names.sort());
  });
});
