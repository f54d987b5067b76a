import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { hasPostgresql, startPostgresql } from "../support/postgresql.ts";
import { createScratch, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { apiClient, type RunningToolyard, runToolyard, startToolyard } from "../support/toolyard.ts";

const scratch = createScratch();
const backup = join(scratch.root, "team.backup");
let original: RunningToolyard;
let key: string;
let env: Record<string, string>;
let expected: Awaited<ReturnType<typeof contentsOf>>;

async function contentsOf({ api }: RunningToolyard) {
  const { traces } = await api.get("/traces?client=toolyard+command&limit=500");
  return {
    people: (await api.get("/people")).people.map(({ email, role }: any) => [email, role]),
    servers: (await api.get("/scopes/shop/servers")).servers.map(({ name, entry, definedIn }: any) => ({
      name,
      entry,
      definedIn,
    })),
    history: (await api.get("/scopes/shop/history")).changes,
    secret: await api.get("/secrets/SHOP_TOKEN"),
    traces,
    found: (await api.get("/traces?text=parcel7")).traces,
    detail: await api.get(`/traces/${traces[0].id}`),
  };
}

beforeAll(async () => {
  original = await startToolyard(scratch);
  await original.cli(["user", "add", "member@example.com"]);
  await original.api.post("/scopes", { slug: "shop" });
  await original.addServer("echo", echoServer());
  await original.addServer("docs", { url: "https://example.com/mcp", enabled: false }, {}, "shop");
  await original.api.put("/scopes/me/secrets/SHOP_TOKEN", { value: "kept-through-it-all" });
  key = await original.createKey({ label: "busy" });
  for (let n = 0; n < 30; n++)
    await original.api.post("/scopes/me/calls", { name: "echo__echo", arguments: { text: `parcel${n}` } });
  expected = await contentsOf(original);
  env = { TOOLYARD_SECRET: readFileSync(join(scratch.toolyardHome, "secret.key"), "utf8") };

  const backingUp = original.cli(["backup", backup]);
  let done = false;
  void backingUp.then(() => (done = true));
  while (!done) await apiClient(original.url, key).post("/scopes/me/calls", { name: "echo__echo" });
  expect((await backingUp).code).toBe(0);
});
afterAll(() => original.stop().then(scratch.remove));

test("a backup made under load is private, holds no secret in the clear, and never replaces a file", async () => {
  expect(statSync(backup).mode & 0o777).toBe(0o600);
  expect(readFileSync(backup, "latin1")).not.toContain("kept-through");
  expect(await original.cli(["backup", backup])).toMatchObject({ code: 1, stderr: expect.stringContaining("exists") });
});

test("it can be written to a disk that has no hard links, such as a USB stick", async () => {
  const [preload, file] = [join(scratch.root, "no-links.mjs"), join(scratch.root, "stick.backup")];
  writeFile(
    preload,
    `import fs from "node:fs/promises";
    import { syncBuiltinESMExports } from "node:module";
    fs.link = () => Promise.reject(Object.assign(new Error("operation not permitted"), { code: "EPERM" }));
    syncBuiltinESMExports();`,
  );
  expect((await original.cli(["backup", file], { env: { NODE_OPTIONS: `--import=${preload}` } })).code).toBe(0);
  expect((await runToolyard(freshScratch(), ["restore", file], { env })).code).toBe(0);
});

test("a file at the same path that lacks the backup's servers removes none of them", async () => {
  const lost = await freshToolyard();
  const { scratch: machine } = lost;
  const [file, own] = [join(machine.root, "mine.backup"), join(machine.agentDir, "mcp.json")];
  await lost.addServer("kept", { ...echoServer(), toolExposure: { echo: "hidden" } });
  await lost.cli(["backup", file]);
  const secret = { TOOLYARD_SECRET: readFileSync(join(machine.toolyardHome, "secret.key"), "utf8") };
  await lost.stop();
  rmSync(machine.toolyardHome, { recursive: true });
  writeFile(own, JSON.stringify({ mcpServers: { since: { url: "http://127.0.0.1:9/mcp", enabled: false } } }));

  expect((await runToolyard(machine, ["restore", file], { env: secret })).code).toBe(0);
  const { api } = await freshToolyard(machine, { env: secret });
  const names = async () => (await api.get("/scopes/me/servers")).servers.map(({ name }: any) => name).sort();
  expect(await names()).toEqual(["kept", "since"]);
  const { kept, since } = JSON.parse(readFileSync(own, "utf8")).mcpServers;
  expect(kept.toolExposure).toEqual({ echo: "hidden" });

  writeFile(own, JSON.stringify({ mcpServers: { since } }));
  await expect.poll(names).toEqual(["since"]);
});

test("it fills an empty home folder with everything", async () => {
  const machine = freshScratch();
  expect((await runToolyard(machine, ["restore", backup], { env })).code).toBe(0);
  expect(expected.found).toHaveLength(1);
  expect(await contentsOf(await freshToolyard(machine, { env }))).toEqual(expected);
});

test("it is refused by a home folder in use, without its secret, and when it is no backup", async () => {
  expect(await original.cli(["restore", backup])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("only into an empty"),
  });
  const machine = freshScratch();
  expect(await runToolyard(machine, ["restore", backup])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("set TOOLYARD_SECRET"),
  });
  writeFile(join(machine.shop, "cut"), readFileSync(backup, "latin1").slice(0, 5000));
  expect(await runToolyard(machine, ["restore", "cut"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not a Toolyard backup"),
  });
  expect(existsSync(join(machine.toolyardHome, "toolyard.db"))).toBe(false);
  await runToolyard(machine, ["key", "list"], { env });
  expect(await runToolyard(machine, ["restore", backup], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already holds a database"),
  });
});

describe.skipIf(!hasPostgresql)("with PostgreSQL", () => {
  test("it moves a team there whole, and a backup of that brings it back", async () => {
    const postgresql = await startPostgresql();
    onTestFinished(postgresql.remove);
    const shared = { ...env, TOOLYARD_DATABASE_URL: await postgresql.createDatabase() };
    expect(await runToolyard(freshScratch(), ["restore", backup], { env: shared })).toMatchObject({ code: 0 });
    const moved = await freshToolyard(freshScratch(), { env: shared });
    expect(await contentsOf(moved)).toEqual(expected);
    expect(
      (await apiClient(moved.url, key).post("/scopes/me/calls", { name: "echo__echo", arguments: { text: "moved" } }))
        .result.content[0].text,
    ).toBe("moved");
    expect((await runToolyard(freshScratch(), ["restore", backup], { env: shared })).stderr).toContain(
      "A running Toolyard uses that database",
    );

    const again = join(moved.scratch.root, "again.backup");
    expect(await moved.cli(["backup", again])).toMatchObject({ code: 0 });
    await moved.addServer("later", echoServer());
    await moved.stop();
    expect((await runToolyard(freshScratch(), ["restore", backup], { env: shared })).stderr).toContain(
      "already holds accounts",
    );
    const laptop = freshScratch();
    await runToolyard(laptop, ["restore", again], { env });
    expect(await contentsOf(await freshToolyard(laptop, { env }))).toEqual(expected);
  });
});
