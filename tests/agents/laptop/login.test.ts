import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startHeaderServer } from "../../api/header-server.ts";
import { freshToolyard } from "../../support/fresh.ts";
import { ownersBrowser } from "../../support/team.ts";
import { echoServer } from "../../support/servers.ts";
import { freshLaptop, freshTeam } from "./laptop.ts";

test("after login, commands go to the team's server and nowhere else, until logout", async () => {
  const { laptop, mate, add, host } = await freshTeam();
  const home = laptop.scratch.toolyardHome;
  expect(statSync(join(home, "login.json")).mode & 0o777).toBe(0o600);
  await add("echo", echoServer(), { runsOn: "host" });

  await laptop.cli(["secret", "set", "MINE"], { input: "a-value-of-my-own\n" });
  expect((await mate.get("/scopes/me/secrets")).names).toEqual(["MINE"]);
  expect((await laptop.cli(["secret", "get", "MINE"])).stdout).toBe("a-value-of-my-own\n");
  // The linked folder picks the project.
  const ran = await laptop.cli(["run", "-"], { input: 'return await tools.mcp__echo__echo({ text: "from afar" });' });
  expect(ran).toMatchObject({ code: 0, stdout: expect.stringContaining("from afar") });
  const bridge = laptop.start(["stdio", "--project", "shop"]);
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  bridge.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`);
  await bridge.printed(/serverInfo/);
  expect(readdirSync(home).sort()).toEqual(["login.json", "synced.json"]);

  const other = await startHeaderServer();
  onTestFinished(other.close);
  const elsewhere = await laptop.cli(["secret", "list"], { env: { TOOLYARD_URL: new URL(other.url).origin } });
  expect(elsewhere).toMatchObject({ code: 1, stderr: expect.stringContaining(`signed in to ${host.url}`) });
  expect(other.seen).toEqual([]);

  await add("through", echoServer(), { runsOn: "host", throughToolyard: true });
  await laptop.cli(["sync", "--yes"]);
  expect(laptop.auth()).toHaveLength(1);
  expect(await laptop.cli(["logout"])).toMatchObject({ code: 0 });
  expect(existsSync(join(home, "login.json"))).toBe(false);
  expect(laptop.auth()).toEqual([]);
  expect((await mate.get("/keys")).keys).toEqual([]);
}, 120_000);

test("plain http beyond loopback, and a denied code, leave no credential", async () => {
  const host = await freshToolyard();
  const laptop = freshLaptop();
  // The test's own host, under a spelling that does not count as loopback.
  const plain = await laptop.cli(["login", `http://[::ffff:127.0.0.1]:${host.port}`, "--no-browser"]);
  expect(plain).toMatchObject({ code: 1, stderr: expect.stringContaining("plain http") });
  const denied = await laptop.logIn(host.url, await ownersBrowser(host), false);
  expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining("denied") });
  expect(existsSync(laptop.scratch.toolyardHome)).toBe(false);
});
