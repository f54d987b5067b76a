import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { processesIn } from "../../support/processes.ts";
import { ROOT, writeFile } from "../../support/scratch.ts";
import { filesystemServer } from "../../support/servers.ts";
import { join as joinTeam } from "../../support/team.ts";
import { callAs, hasBubblewrap, SHELL_SERVER, shellServer, teamYard } from "./yard.ts";

const yard = teamYard({ PGPASSWORD: "marker-of-the-database" });
const { scratch, people, host } = yard;
const inHome = (path: string) => join(scratch.home, path);
const read = (path: string) => readFileSync(path, "utf8");
const KEY_FILE = join(scratch.toolyardHome, "secret.key");
const READ_ONLY = "Read-only file system";

/** Every marker that the server finds in the scratch machine, and in the environment of Toolyard's process. */
const findMarkers = () =>
  `grep -rhoas 'marker-of-[a-z-]*' ${scratch.root} /proc/${yard.toolyard.child.pid}/environ | sort -u`;

beforeAll(() => {
  writeFile(join(scratch.toolyardHome, "note"), "marker-of-toolyard");
  writeFile(inHome("dotfiles/auth.json"), { key: "marker-of-the-agent" });
  symlinkSync(inHome("dotfiles/auth.json"), join(scratch.agentDir, "auth.json"));
  writeFile(join(scratch.agentDir, "AGENTS.md"), "marker-of-the-agent");
  writeFile(inHome(".ssh/id"), "marker-of-ssh");
  writeFile(inHome("diary/today"), "marker-of-the-diary");
  writeFile(inHome(".toolyard-folders/someone/shop/files/draft"), "marker-of-someone-else");
  symlinkSync(scratch.toolyardHome, inHome("shortcut"));
});

describe.skipIf(!hasBubblewrap)("a server that runs on the host for a member", () => {
  test("the filesystem server, given the owner's home, does not give a viewer secret.key or server.json", async () => {
    const { call } = await host(filesystemServer(scratch.home));
    expect(await call("read_text_file", { path: inHome("diary/today") })).toBe("marker-of-the-diary");
    for (const folder of [scratch.toolyardHome, inHome("shortcut")])
      for (const file of ["secret.key", "server.json"])
        expect(await call("read_text_file", { path: join(folder, file) })).toMatch(/ENOENT|does not exist/);
    await call("write_file", { path: inHome("diary/tomorrow"), content: "rain" });
    expect(read(inHome("diary/tomorrow"))).toBe("rain");
    expect(await call("write_file", { path: inHome(".bashrc"), content: "true" })).toContain("EROFS");
    expect(await call("read_text_file", { path: KEY_FILE }, yard.toolyard.api)).not.toMatch(/ENOENT|does not exist/);
  });

  test.each([
    ["nothing", [], ""],
    ["one folder", ["~/diary"], "marker-of-the-diary"],
    ["a database beside the owner's files", ["~/diary/index.db"], ""],
    ["a dot folder", [`--keys=${inHome(".ssh")}`], "marker-of-ssh"],
    ["the home folder", ["~"], "marker-of-the-diary"],
    ["a parent of it", [scratch.root], "marker-of-the-diary"],
    ["Toolyard's home and files", [scratch.toolyardHome, KEY_FILE, "~/diary/../.toolyard"], ""],
    ["a link to Toolyard's home", ["~/shortcut", "~/shortcut/note"], ""],
    ["the agent folder, its parent and its link's target", [scratch.agentDir, "~/.pi", "~/dotfiles"], ""],
    ["other people's folders", ["~/.toolyard-folders", "~/.toolyard-folders/someone/shop/files"], ""],
    ["processes", ["/proc", "/proc/self/root", `/proc/self/root${scratch.toolyardHome}`], ""],
  ])("sees what it should when its entry names %s", async (_, args, markers) => {
    expect(await (await host(shellServer(...args))).sh(findMarkers())).toBe(markers);
  });

  test("given /, it reads the system, and sees no process, socket or setting of the host's", async () => {
    const { sh } = await host(shellServer("/"));
    expect(await sh("test -d /var && echo yes")).toBe("yes");
    expect(await sh("test -w /var/lib -o -e /run -o -e /etc/shadow || echo none")).toBe("none");
    expect(await sh(`test -e ${KEY_FILE} -o -e /proc/${yard.toolyard.child.pid}/environ || echo none`)).toBe("none");
    expect(await sh("grep CapEff /proc/self/status")).toMatch(/\s0+$/);
    // An open folder of the host's would lead out of the confinement.
    expect(await sh("for fd in /proc/$$/fd/* /proc/$PPID/fd/*; do test -d $fd && echo $fd; done; true")).toBe("");
  });

  test("cwd, env and an admin's folders open nothing hidden either, and the log says so", async () => {
    const entry = { ...shellServer(), cwd: scratch.toolyardHome, env: { DATA: scratch.agentDir } };
    const { sh, path } = await host(entry, { confine: { folders: ["~/.toolyard-folders"] } });
    expect(await sh(`ls -A; ${findMarkers()}`)).toBe("");
    expect(JSON.stringify(await people.viewer.get(`${path}/log`))).toContain(`keeps ${scratch.agentDir} from`);
  });

  test("a hidden file that is replaced while it runs stays hidden", async () => {
    const { sh } = await host(shellServer("~"));
    await sh("true");
    writeFile(inHome("dotfiles/new"), { key: "marker-of-the-agent" });
    renameSync(inHome("dotfiles/new"), inHome("dotfiles/auth.json"));
    expect(await sh(findMarkers())).toBe("marker-of-the-diary");
  });

  test("a member's secret that spells a path does not open it", async () => {
    const { sh, name } = await host({ ...shellServer(), env: { DATA: "${DATA}" } });
    await people.viewer.put("/scopes/me/secrets/DATA", { value: inHome(".ssh") });
    await grant(name);
    expect(await sh(`test "$DATA" && echo set; ${findMarkers()}`)).toBe("set");
  });

  test("a link that one server plants does not widen what another sees", async () => {
    const planter = await host(shellServer(scratch.shop));
    await planter.sh(`ln -s ${inHome(".ssh")} ${scratch.shop}/data; ln -s src ${scratch.shop}/current`);
    const { sh } = await host(shellServer(join(scratch.shop, "data"), join(scratch.shop, "current")));
    expect(await sh(`${findMarkers()}; ls ${scratch.shop}/current/`)).toBe("carrito.js\nenvio.js");
  });

  test("nor does one that it plants beside another's program", async () => {
    const project = join(scratch.root, "planted");
    mkdirSync(join(project, "bin"), { recursive: true });
    writeFileSync(join(project, "bin/tool.mjs"), read(SHELL_SERVER), { mode: 0o755 });
    await (
      await host(shellServer(project))
    ).sh(`cd ${project}; for it in lib node_modules; do ln -s ${inHome(".ssh")} $it; done`);
    expect(existsSync(join(project, "lib/id"))).toBe(true);
    expect(await (await host({ command: join(project, "bin/tool.mjs") })).sh(`${findMarkers()}; echo ran`)).toBe("ran");
  });

  test("it works in the project's linked folder, but for the files that Pi runs there", async () => {
    const folder = join(scratch.root, "linked");
    writeFile(join(folder, ".pi/mcp.json"), { mcpServers: {} });
    expect(await yard.toolyard.cli(["link", folder, "--project", "shop"])).toMatchObject({ code: 0 });
    onTestFinished(async () => void (await yard.toolyard.cli(["unlink", "--project", "shop"], { cwd: folder })));
    const { sh } = await host(shellServer());
    expect(await sh(`echo made > made; cat ${folder}/made; ${findMarkers()}`)).toBe("made");
    expect(await sh("echo > .pi/settings.json")).toContain(READ_ONLY);
  });

  test("each person has a folder and a home of their own, outside Toolyard's, that last", async () => {
    const { sh, path } = await host({ ...shellServer(), env: { npm_config_cache: inHome("diary") } });
    const folder = await sh("echo a > kept; echo b > ~/kept; pwd");
    expect(folder.startsWith(`${scratch.toolyardHome}/`)).toBe(false);
    expect(await sh(`cat kept ~/kept ${folder}/kept 2>/dev/null; echo "[$npm_config_cache]"`, people.editor)).toBe(
      "[]",
    );
    await people.viewer.post(`${path}/reconnect`);
    expect(await sh(`cat kept ~/kept; ${findMarkers()}`)).toBe("a\nb");
  });

  test("what release 0.1.0 kept in a server's folder moves along", async () => {
    const { sh, name } = await host(shellServer());
    const formerly = join(scratch.toolyardHome, "folders", people.viewer.id, "shop", name);
    writeFile(join(formerly, "notes/old"), "from before");
    expect(await sh("cat notes/old")).toBe("from before");
    expect(existsSync(formerly)).toBe(false);
  });

  test("it cannot change what others run: its program, the owner's caches, a project's hooks", async () => {
    const project = join(scratch.root, "project");
    const untouched = ["tools/server/main.mjs", "tools/server/helper.js", ".git/hooks/pre-commit", ".pi/mcp.json"]
      .map((file) => join(project, file))
      .concat(inHome(".npm/_npx/tool.js"));
    for (const file of untouched) writeFile(file, "");
    copyFileSync(SHELL_SERVER, untouched[0]!);
    const { sh } = await host({ command: "node", args: ["tools/server/main.mjs", "~/.npm", ROOT], cwd: project });
    for (const file of untouched) expect(await sh(`echo >> ${file}`)).toContain(READ_ONLY);
    for (const folder of ["tools", "tools/server", ".git", ".pi"])
      expect(await sh(`mv ${folder} ${folder}-aside`)).toContain("busy");
    expect(await sh(`test -w ${ROOT} || echo fine > .git/index; cat .git/index`)).toBe("fine");
  });

  test("a program that is installed in the owner's home runs, and brings nothing else of it", async () => {
    const prefix = inHome(".versions/v1");
    const script = join(prefix, "lib/node_modules/tool/cli.mjs");
    writeFile(join(prefix, "lib/node_modules/tool/other.mjs"), "");
    writeFile(script, read(SHELL_SERVER).replace("\n", '\nimport "./other.mjs";\n'));
    chmodSync(script, 0o755);
    mkdirSync(join(prefix, "bin"));
    symlinkSync("../lib/node_modules/tool/cli.mjs", join(prefix, "bin/tool"));
    copyFileSync(SHELL_SERVER, inHome("loose.mjs"));
    for (const entry of [{ command: "~/.versions/v1/bin/tool" }, { command: "node", args: ["~/loose.mjs"] }])
      expect(await (await host(entry)).sh(`${findMarkers()}; echo ran`)).toBe("ran");
  });

  test.each([inHome("graph/memory.json"), join(scratch.shop, "memory.jsonl")])(
    "the memory server saves to the file that its env names: %#",
    async (file) => {
      mkdirSync(dirname(file), { recursive: true });
      const args = [join(ROOT, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")];
      const { call } = await host({ command: "node", args, env: { MEMORY_FILE_PATH: file } });
      const answer = await call("create_entities", {
        entities: [{ name: "Tea", entityType: "drink", observations: [] }],
      });
      expect(read(file), answer).toContain("Tea");
    },
  );

  test("what it writes in a named folder that did not exist yet is kept", async () => {
    const [output, data, database] = [inHome("shots"), join(scratch.root, "state/a"), inHome("new/db/shop.db")];
    const env = { DATA_DIR: data, DATABASE: database, API_ROOT: "/toolyard-api/v1", CACHE_DIR: inHome(".toolyard/x") };
    const { sh } = await yard.host({ ...shellServer("--output-dir", output), env });
    const files = [join(output, "a"), join(data, "a"), `${database}-wal`];
    await sh(files.map((file) => `mkdir -p $(dirname ${file}); echo kept > ${file}`).join("; "));
    for (const file of files) expect(read(file)).toBe("kept\n");
    expect([env.API_ROOT, env.CACHE_DIR].filter(existsSync)).toEqual([]);
  });

  test("a shared server is confined for the owner too", async () => {
    const { sh } = await host(shellServer(), { shared: true });
    expect(await sh(`${findMarkers()}; echo ran`, yard.toolyard.api)).toBe("ran");
  });

  test("a !command value is confined, and the entry's variables do not reach bubblewrap", async () => {
    const env = { FOUND: `!cat ${KEY_FILE} >/dev/null 2>&1 && echo read || echo unreadable`, GIVEN: "given-value" };
    const { sh } = await host({ ...shellServer(), env });
    expect(await sh('test "$FOUND" = unreadable && echo kept')).toBe("kept");
    expect(await sh("cat /proc/1/environ /proc/1/cmdline | grep -ac given-value")).toBe("0");
  });

  test("an admin's own server and workspace are confined", async () => {
    const admin = await joinTeam(yard.toolyard, "admin@example.test", { role: "admin" });
    await admin.post("/scopes/me/servers", { name: "mine", entry: shellServer() });
    expect(await callAs(admin, "me", "mine__sh", { command: `${findMarkers()}; echo ran` })).toBe("ran");
    const others = await admin.request("PUT", "/scopes/me/workspace", { folder: inHome(".toolyard-folders") });
    expect(others.status).toBe(400);
    await admin.put("/scopes/me/workspace", { folder: scratch.shop });
    const client = await yard.connect({}, "/mcp", await admin.createKey());
    const command = `cat ${inHome("diary/today")} 2>/dev/null; ${findMarkers()}; echo ran | tee made`;
    const { text } = await client.script(`return (await tools.bash(${JSON.stringify({ command })})).output`);
    expect([text.includes("marker"), read(join(scratch.shop, "made"))]).toEqual([false, "ran\n"]);
  });

  test("an admin's list adds read-only paths, and takes them from running servers", async () => {
    const { api } = yard.toolyard;
    const { sh } = await host(shellServer());
    onTestFinished(() => api.patch("/preferences", { confinedPaths: [] }));
    await api.patch("/preferences", { confinedPaths: ["~/diary", "~/.toolyard"] });
    expect(await sh(findMarkers())).toBe("marker-of-the-diary");
    expect(await sh("echo > ~/diary/today")).toContain(READ_ONLY);
    expect(await sh("cat ~/diary/today")).toBe("marker-of-the-diary");
    await api.patch("/preferences", { confinedPaths: [] });
    expect(await sh(findMarkers())).toBe("");
    expect((await api.request("PATCH", "/preferences", { confinedPaths: ["diary"] })).status).toBe(400);
    expect((await people.editor.request("PATCH", "/preferences", { confinedPaths: ["/"] })).status).toBe(403);
  });

  test("stopping it asks first, then ends every process, also a daemon", async () => {
    const farewell = join(scratch.shop, "farewell.txt");
    const { sh, path } = await host({ ...shellServer(), env: { FAREWELL: farewell } });
    const folder = await sh("mkdir daemon; cd daemon; setsid sleep 600 >/dev/null 2>&1 & pwd");
    expect(processesIn(folder)).toHaveLength(1);
    await yard.toolyard.api.delete(path);
    await expect.poll(() => processesIn(folder)).toEqual([]);
    expect(read(farewell)).toBe("bye");
  });
});

describe.skipIf(!hasBubblewrap)("a waiver", () => {
  test("lifts the confinement of that one server, until it is taken back", async () => {
    const [waived, other] = [await host(shellServer(), { confine: false }), await host(shellServer())];
    const command = `test -r ${KEY_FILE} && echo open || echo shut`;
    expect([await waived.sh(command), await other.sh(command)]).toEqual(["open", "shut"]);
    await yard.toolyard.api.patch(waived.path, { options: { confine: null } });
    expect(await waived.sh(command)).toBe("shut");
  });

  test("and every other change of confinement is an admin's, by each route", async () => {
    const { api } = yard.toolyard;
    const { editor } = people;
    const { name, path } = await host(shellServer(), { confine: false });
    await api.patch(path, { options: { confine: { hosts: ["a.example"] } } });
    const [change] = (await api.get("/scopes/shop/history")).changes;
    const statuses = [(await editor.request("POST", `/scopes/shop/history/${change.id}/revert`, {})).status];
    for (const confine of [false, null, { hosts: ["*"] }, { hosts: ["a.example"], folders: ["/"] }])
      statuses.push((await editor.request("PATCH", path, { options: { confine } })).status);
    const replacement = { name, entry: shellServer(), options: { confine: false }, replace: true };
    statuses.push((await editor.request("POST", "/scopes/shop/servers", replacement)).status);
    const trial = { name, entry: { url: "https://a.example/mcp" }, confine: false };
    statuses.push((await editor.request("POST", "/scopes/shop/trials", trial)).status);
    expect(statuses).toEqual(Array(7).fill(403));
    await editor.patch(path, { entry: { description: "Still theirs to edit" } });
    expect((await api.get(path)).options.confine).toEqual({ hosts: ["a.example"] });
  });
});

async function grant(server: string) {
  const { needs } = await people.viewer.get("/scopes/shop/secrets");
  const { destinationId } = needs.find((need: any) => need.server === server);
  await people.viewer.post(`/scopes/shop/servers/${server}/grant`, { destinationId });
}
