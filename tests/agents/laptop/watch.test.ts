import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { startOAuthServers } from "../../fixtures/oauth-servers.ts";
import { freshToolyard } from "../../support/fresh.ts";
import { readJson, writeFile } from "../../support/scratch.ts";
import { freshTeam } from "./laptop.ts";

test("--watch follows the server across a restart, approves nothing, and stops when revoked", async () => {
  const { laptop, add, edit, host, mate } = await freshTeam();
  await add("tool", { command: "first" });
  await laptop.cli(["sync", "--yes"]);
  const watch = laptop.start(["sync", "--watch"]);
  await watch.printed(/Watching/);
  await edit("tool", { command: "second", timeout: 5 });
  await watch.printed(/held back/);
  expect(laptop.entries().tool).toEqual({ command: "first", timeout: 5 });

  await host.stop();
  await watch.printed(/Trying again/);
  const again = await freshToolyard(host.scratch, { port: host.port });
  await again.api.patch("/scopes/shop/servers/tool", { entry: { timeout: 7 } });
  await expect.poll(() => laptop.entries().tool).toEqual({ command: "first", timeout: 7 });

  await mate.delete(`/keys/${(await mate.get("/keys")).keys[0].id}`);
  expect(await watch.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("was revoked") });
});

test("Pi gets access tokens only, renewed while watching, and keeps a sign-in of its own", async () => {
  const { laptop, add, mate } = await freshTeam();
  const servers = await startOAuthServers();
  onTestFinished(servers.close);
  servers.tokenSeconds = 6;
  await add("store", { url: servers.url });
  await laptop.cli(["sync", "--yes"]);
  const watch = laptop.start(["sync", "--watch"]);
  await watch.printed(/Watching/);
  const { authorizationUrl } = await mate.post("/scopes/shop/servers/store/sign-in");
  await mate.post("/oauth/finish", { url: await createBrowser().approve(authorizationUrl) });

  const token = () => laptop.auth()[0]?.tokens.access_token;
  await expect.poll(token).toBeDefined();
  const first = token();
  servers.tokenSeconds = 3600;
  await expect.poll(() => laptop.auth()[0]?.tokensExpireAt).toBeGreaterThan(Date.now() + 600_000);
  expect(token()).not.toBe(first);
  expect(await servers.isLive(token())).toBe(true);
  expect(readFileSync(laptop.authFile, "utf8")).not.toMatch(/refresh_token|client_id/);

  watch.child.kill("SIGINT");
  await watch.ended;
  const [key] = Object.keys(readJson(laptop.authFile));
  writeFile(laptop.authFile, { [key!]: { ...laptop.auth()[0], tokens: { access_token: "pis-own" } } });
  expect((await laptop.cli(["sync"])).stdout).toContain("keeps its own sign-in");
  await laptop.cli(["logout"]);
  expect(token()).toBe("pis-own");
});
