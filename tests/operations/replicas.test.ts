import { existsSync, readFileSync } from "node:fs";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { FAILURES_PER_ACCOUNT } from "../../server/team/accounts/passwords.ts";
import { readMigrations } from "../../server/store/migrations.ts";
import { addShop } from "../upstream/oauth/sign-in-kit.ts";
import { freshScratch, freshToolyard } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { hasNginx, startNginx } from "../support/nginx.ts";
import { hasPostgresql, startPostgresql, TEST_SECRET, type TestPostgresql } from "../support/postgresql.ts";
import { freePort } from "../support/processes.ts";
import { echoServer } from "../support/servers.ts";
import { cookieClient } from "../support/team.ts";
import { apiClient, runToolyard } from "../support/toolyard.ts";

describe.skipIf(!hasPostgresql)("replicas on PostgreSQL", () => {
  let postgresql: TestPostgresql;
  beforeAll(async () => void (postgresql = await startPostgresql()));
  afterAll(() => postgresql.remove());

  async function startTwo(more: Record<string, string> = {}) {
    const env = { TOOLYARD_DATABASE_URL: await postgresql.createDatabase(), TOOLYARD_SECRET: TEST_SECRET, ...more };
    const [one, two] = await Promise.all([
      freshToolyard(freshScratch({ mcpServers: { own: echoServer() } }), { env }),
      freshToolyard(freshScratch(), { env }),
    ]);
    return { one, two, env, query: (text: string) => postgresql.query(env.TOOLYARD_DATABASE_URL, text) };
  }
  const statusWith = async (url: string, key: string) => (await apiClient(url, key).request("GET", "/me")).status;
  const serverNames = async (api: ReturnType<typeof apiClient>) =>
    (await api.get("/scopes/me/servers")).servers.map(({ name }: any) => name) as string[];

  test("that start together migrate once, have one owner, and link no agent folder", async () => {
    const { one, two, query } = await startTwo();
    expect(await query('SELECT role FROM "User"')).toEqual([{ role: "owner" }]);
    expect(await query('SELECT checksum FROM "Migration" ORDER BY number')).toEqual(
      readMigrations("postgresql").map(({ checksum }) => ({ checksum })),
    );
    await two.addServer("echo", echoServer());
    await expect.poll(() => serverNames(one.api)).toEqual(["echo"]);
    expect(existsSync(two.scratch.mcpJson)).toBe(false);
  });

  test("count wrong passwords together", async () => {
    const { one, two } = await startTwo();
    const guesses = Array.from({ length: FAILURES_PER_ACCOUNT + 4 }, (_, index) =>
      cookieClient((index % 2 ? one : two).url).signIn("guessed@example.com", "a guess"),
    );
    expect((await Promise.all(guesses)).filter((error) => error === "limit_exceeded")).toHaveLength(4);
  });

  test("share keys, rules, secrets, sessions' stores and traces, and each starts its own servers", async () => {
    const { one, two } = await startTwo();
    await one.addServer("echo", { ...echoServer(), env: { TOKEN: "${SHOP_TOKEN}" } });
    await one.api.put("/scopes/me/secrets/SHOP_TOKEN", { value: "shared-by-both" });
    const key = await one.createKey();
    await expect.poll(() => statusWith(two.url, key)).toBe(200);
    const [first, second] = await Promise.all(
      [one, two].map(({ url }) => connectClient(`${url}/mcp`, key, { modern: true })),
    );
    const abouts = await Promise.all(
      [first, second].map(async (client) => JSON.parse((await client.call("echo__about")).text)),
    );
    expect(abouts.map(({ env }) => env.TOKEN)).toEqual(["shared-by-both", "shared-by-both"]);
    expect(abouts[0].pid).not.toBe(abouts[1].pid);
    for (const client of [first, second, first]) await client.script('store("runs", (load("runs") ?? 0) + 1)');
    expect((await second.script('return "runs " + load("runs")')).text).toContain("runs 3");

    const { text } = await first.call("echo__big", { chars: 100_000 });
    const [reading] = /await tools\.read_saved_result\(.*?\)/.exec(text)!;
    expect((await second.script(`return (${reading}).length`)).text).toContain("100000");

    await one.api.patch("/scopes/me/servers/echo", { entry: { toolExposure: { echo: "hidden" } } });
    await expect.poll(async () => (await second.call("echo__echo")).errorCode).toBe("unknown_tool");
    await expect.poll(async () => (await one.api.get("/traces?tool=about")).traces.length).toBe(2);

    const waiting = second.call("echo__sleep", { ms: 60_000 });
    await expect.poll(async () => (await two.api.get("/traces?outcome=running")).traces.length).toBe(1);
    await one.api.delete(`/keys/${(await one.api.get("/keys")).keys[0].id}`);
    expect((await waiting).text).toContain("revoked");
    expect(await statusWith(two.url, key)).toBe(401);
  });

  test("lose no edit that is made on both at once", async () => {
    const { one, two } = await startTwo();
    await one.addServer("echo", echoServer());
    const edits = Array.from({ length: 20 }, (_, n) =>
      [one, two][n % 2].api.patch("/scopes/me/servers/echo", { entry: { [`field${n}`]: n } }),
    );
    await Promise.all(edits);
    for (const { api } of [one, two])
      await expect.poll(async () => Object.keys((await api.get("/scopes/me/servers/echo")).entry).length).toBe(22);
  });

  test("finish each other's sign-ins, and refresh a rotating token once", async () => {
    const { one, two } = await startTwo();
    const shop = await addShop(one);
    await two.api.post("/oauth/finish", { url: await shop.approve({ account: "first" }) });
    const whoami = async ({ api }: typeof one) => {
      const { body } = await api.request("POST", "/scopes/me/calls", { name: `${shop.name}__whoami` });
      return body.error ?? body.result.content[0].text;
    };
    for (const replica of [one, two]) await expect.poll(() => whoami(replica)).toBe("first");
    await shop.servers.expire(shop.servers.tokensSeen.at(-1)!);
    const answers = await Promise.all(Array.from({ length: 20 }, (_, n) => whoami([one, two][n % 2])));
    expect(answers).toEqual(Array(20).fill("first"));
    expect(shop.servers.refreshes()).toMatchObject([{ status: 200 }]);
  });

  test("end a removed person's keys on both", async () => {
    const { one, two } = await startTwo();
    await one.cli(["user", "add", "member@example.com"]);
    const key = await one.createKey({ user: "member@example.com" });
    await expect.poll(() => statusWith(two.url, key)).toBe(200);
    await one.cli(["user", "remove", "member@example.com"]);
    await expect.poll(() => statusWith(two.url, key)).toBe(401);
  });

  test("serve calls while the database is away, say so, and catch up on what they missed", async () => {
    const { one, two, query } = await startTwo();
    await one.addServer("echo", echoServer());
    const [kept, revoked] = [await one.createKey(), await one.createKey({ label: "revoked" })];
    await expect.poll(() => statusWith(two.url, revoked)).toBe(200);
    const gateway = await connectClient(`${two.url}/mcp`, kept, { modern: true });
    await gateway.call("echo__echo");

    await postgresql.stop();
    await expect.poll(async () => (await fetch(`${two.url}/healthz`)).status).toBe(503);
    expect((await gateway.call("echo__echo", { text: "meanwhile" })).text).toBe("meanwhile");
    const refused = await two.api.request("PATCH", "/scopes/me/servers/echo", { entry: { description: "Lost" } });
    expect(refused.body.error.message).toMatch(/database cannot be reached/);

    // Stopped, the replica cannot be listening when the key is deleted.
    two.child.kill("SIGSTOP");
    await postgresql.start();
    await query(`DELETE FROM "Key" WHERE label = 'revoked'`).finally(() => two.child.kill("SIGCONT"));
    await expect.poll(() => statusWith(two.url, revoked)).toBe(401);
    await expect.poll(async () => (await fetch(`${two.url}/healthz`)).status).toBe(200);
    await expect.poll(async () => (await one.api.request("GET", "/traces?text=meanwhile")).body.traces?.length).toBe(1);
    expect((await two.api.get("/scopes/me/servers/echo")).entry.description).toBeUndefined();
  });

  test("refuse a missing or wrong secret and a newer database, and change nothing", async () => {
    const { one, two, env, query } = await startTwo();
    await Promise.all([one.stop(), two.stop()]);
    const before = await query('SELECT * FROM "Document" ORDER BY kind, id');
    const startWith = async (changed: object) =>
      runToolyard(freshScratch(), ["serve", "--port", "0"], { env: { ...env, ...changed } });
    expect(await startWith({ TOOLYARD_SECRET: "" })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("set TOOLYARD_SECRET"),
    });
    expect(await startWith({ TOOLYARD_SECRET: "another secret altogether" })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("is not the secret"),
    });
    await query('INSERT INTO "Migration" DEFAULT VALUES');
    expect(await startWith({})).toMatchObject({ code: 1, stderr: expect.stringContaining("newer Toolyard") });
    expect(await query('SELECT * FROM "Document" ORDER BY kind, id')).toEqual(before);
  });

  test.skipIf(!hasNginx)(
    "behind nginx, keep streams whole and lose no acknowledged change when one is killed",
    async () => {
      const port = await freePort();
      const url = `https://127.0.0.1:${port}`;
      const { one, two } = await startTwo({ TOOLYARD_URL: url });
      const proxy = await startNginx(port, [one.port, two.port]);
      onTestFinished(proxy.stop);
      setDefaultCACertificates([...getCACertificates(), readFileSync(proxy.certificateFile, "utf8")]);
      expect(one.signInUrl.startsWith(`${url}/signin#`)).toBe(true);
      await one.addServer("echo", { ...echoServer(), exposure: "direct" });
      const key = await one.createKey({ manage: true });
      await expect.poll(() => statusWith(two.url, key)).toBe(200);
      const api = apiClient(url, key);
      expect((await api.get("/scopes/me")).gatewayUrl).toBe(`${url}/mcp`);
      const challenge = (await fetch(`${url}/mcp`, { method: "POST" })).headers.get("www-authenticate");
      expect(challenge).toContain(`${url}/.well-known/`);

      // Its requests go to both replicas in turn, and its stream stays open on one.
      const stateful = await connectClient(`${url}/mcp`, key);
      let notified = false;
      stateful.client.setNotificationHandler("notifications/tools/list_changed", () => void (notified = true));
      for (const text of ["a", "b"]) expect((await stateful.call("echo__echo", { text })).text).toBe(text);
      await stateful.toolNames();
      await api.patch("/scopes/me/servers/echo", { entry: { toolExposure: { big: "hidden" } } });
      await expect.poll(() => notified).toBe(true);
      await stateful.close();

      const stateless = await connectClient(`${url}/mcp`, key, { modern: true });
      const acknowledged: string[] = [];
      let next = 0;
      async function addServers() {
        for (let n = next++; n < 120; n = next++) {
          if (n === 40) one.child.kill("SIGKILL");
          const { status } = await api.request("POST", "/scopes/me/servers", {
            name: `added-${n}`,
            entry: { command: "absent", enabled: false },
          });
          if (status === 200) acknowledged.push(`added-${n}`);
          await stateless.call("echo__echo").catch(() => {});
        }
      }
      await Promise.all([addServers(), addServers(), addServers(), addServers()]);
      expect(acknowledged.length).toBeGreaterThan(110);
      expect(await serverNames(api)).toEqual(expect.arrayContaining(acknowledged));
      expect((await stateless.call("echo__echo", { text: "still here" })).text).toBe("still here");
    },
  );
});
