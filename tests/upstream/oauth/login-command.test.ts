import { expect, test } from "vitest";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { freshScratch } from "../../support/fresh.ts";
import { startNode } from "../../support/processes.ts";
import type { Scratch } from "../../support/scratch.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { runToolyard, TOOLYARD_BIN } from "../../support/toolyard.ts";
import { addShop, freshServers } from "./sign-in-kit.ts";

const yard = sharedToolyard();

async function login(
  scratch: Scratch,
  words: string[],
  { env = {}, form = undefined as Record<string, string> | undefined } = {},
) {
  const running = startNode(scratch, [TOOLYARD_BIN, "mcp", "login", ...words, "--no-browser"], { env });
  const [link] = await running.printed(/http\S+(?=\n)/);
  return { ...running, answer: await createBrowser().approve(link, form) };
}

test("login and logout work with no server running", async () => {
  const servers = await freshServers();
  const scratch = freshScratch({ mcpServers: { shop: { url: servers.url } } });
  const { answer, ended, child } = await login(scratch, ["shop"]);
  child.stdin.end();
  expect((await createBrowser().visit(answer)).text).toContain("Connected to shop");
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Signed in to "shop" (3 tools)') });
  expect(await runToolyard(scratch, ["mcp", "login", "shop"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Already"),
  });
  expect(await runToolyard(scratch, ["mcp", "logout", "shop"])).toMatchObject({
    code: 0,
    stdout: 'Signed out of "shop".\n',
    stderr: "",
  });
  expect(await servers.isLive(servers.tokensSeen.at(-1)!)).toBe(false);
});

test("login with a project's key takes a pasted address, after a wrong one", async () => {
  const servers = await freshServers();
  await yard.toolyard.api.post("/scopes", { slug: "web" });
  await yard.toolyard.addServer("till", { url: servers.url }, {}, "web");
  const env = { TOOLYARD_URL: yard.toolyard.url, TOOLYARD_KEY: await yard.toolyard.createKey({ manage: true }, "web") };
  const { answer, ended, child, printed } = await login(freshScratch(), ["till", "--project", "web"], { env });
  child.stdin.write("something else\n");
  await printed(/Paste the whole address/);
  child.stdin.write(`${answer}\n`);
  expect((await ended).code).toBe(0);
  expect((await yard.toolyard.api.get("/scopes/web/servers/till")).state).toBe("connected");
});

test("login fails when it is denied, or not approved in time", async () => {
  const shop = await addShop(yard.toolyard);
  const denied = await login(yard.scratch, [shop.name], { form: { deny: "1" } });
  await createBrowser().visit(denied.answer);
  expect(await denied.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Access was not approved") });
  const late = await login(yard.scratch, [shop.name, "--timeout", "0.3"]);
  expect(await late.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("not approved within 0.3 s") });
  expect((await shop.finish(late.answer)).status).toBe(404);
});

test("both fail for an unknown server and for one without OAuth; logout with nothing stored succeeds", async () => {
  const keyed = await addShop(yard.toolyard, { headers: { Authorization: "Bearer fixed" } });
  const plain = await addShop(yard.toolyard, {}, keyed.servers);
  const commands = [
    ["login", "nothing"],
    ["logout", "nothing"],
    ["login", keyed.name],
    ["logout", keyed.name],
    ["logout", plain.name],
  ];
  const results = await Promise.all(commands.map((words) => yard.toolyard.cli(["mcp", ...words])));
  expect(results.map(({ code }) => code)).toEqual([1, 1, 1, 1, 0]);
  expect(results[2]!.stderr).toContain("it has an Authorization header");
});
