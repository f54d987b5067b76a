import { existsSync } from "node:fs";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { join as joinPath } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { isPublicAddress } from "../../server/upstream/network/outbound.ts";
import { listen } from "../fixtures/oauth-servers.ts";
import { connectClient } from "../support/mcp-client.ts";
import { createScratch } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { cookieClient, join, type Teammate, tokenOf } from "../support/team.ts";
import { apiClient, type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { startHeaderServer } from "./header-server.ts";

const scratch = createScratch();
let toolyard: RunningToolyard;
let [manager, editor, viewer] = [] as unknown as [Teammate, Teammate, Teammate];

beforeAll(async () => {
  toolyard = await startToolyard(scratch, { env: { HOST_TOKEN: "the-hosts-own-value" } });
  await toolyard.api.post("/scopes", { slug: "shop" });
  const member = (projectRole: string) =>
    join(toolyard, `${projectRole}@example.com`, { project: "shop", projectRole });
  [manager, editor, viewer] = await Promise.all([member("manager"), member("editor"), member("viewer")]);
});
afterAll(() => toolyard.stop().then(scratch.remove));

async function upstreamServer(holders?: Record<string, string>) {
  const upstream = await startHeaderServer(holders);
  onTestFinished(upstream.close);
  return upstream;
}

async function call(person: Pick<Teammate, "post">, scope: string, name: string, args = {}) {
  const { secret, key } = await person.post(`/scopes/${scope}/keys`, {});
  const gateway = await connectClient(key.url, secret);
  return gateway.call("tool_call", { name, arguments: args }).finally(gateway.close);
}

const deferred = (entry: object) => ({ ...entry, exposure: "deferred" });
const allowPorts = (...ports: number[]) =>
  toolyard.api.patch("/preferences", { allowedHosts: ports.map((port) => `127.0.0.1:${port}`) });

async function grant(person: Teammate, server: string) {
  const { destinationId } = (await person.get("/scopes/shop/secrets")).needs.find(
    (need: any) => need.server === server,
  );
  await person.post(`/scopes/shop/servers/${server}/grant`, { destinationId });
}

describe("1. sign-in is needed, on loopback too", () => {
  test("a foreign Host or Origin is refused, even with a key", async () => {
    const authorization = `Bearer ${await toolyard.createKey()}`;
    const statusWith = async (path: string, headers: object) => {
      const [response] = await once(get(toolyard.url + path, { headers: { authorization, ...headers } }), "response");
      return response.resume().statusCode;
    };
    expect(await statusWith("/api/v1/me", {})).toBe(200);
    for (const path of ["/api/v1/me", "/mcp", "/api/auth/csrf", "/.well-known/oauth-authorization-server"])
      for (const headers of [{ host: "example.com" }, { origin: "https://example.com" }, { origin: "null" }])
        expect(await statusWith(path, headers)).toBe(403);
  });

  test("the owner's link works once", async () => {
    const browsers = [cookieClient(toolyard.url), cookieClient(toolyard.url)];
    for (const browser of browsers) await browser.postToAuth("callback/link", { token: tokenOf(toolyard.signInUrl) });
    expect([(await browsers[0]!.me())?.role, await browsers[1]!.me()]).toEqual(["owner", undefined]);
  });

  test("there is no default password and no open registration", async () => {
    const stranger = cookieClient(toolyard.url);
    expect(await stranger.signIn("", "")).toBe("CredentialsSignin");
    expect(await stranger.signIn("new@example.com")).toBe("CredentialsSignin");
    expect((await stranger.request("POST", "/people", { email: "new@example.com" })).status).toBe(401);
  });
});

describe("2. only admins run programs and reach the host", () => {
  test("a member defines no command, by form, edit, import, trial or revert", async () => {
    const url = "https://example.com/mcp";
    for (const scope of ["me", "shop"])
      for (const entry of [echoServer(), { url, headers: { "x-token": "!echo hello" } }]) {
        for (const route of ["servers", "trials"])
          expect((await manager.request("POST", `/scopes/${scope}/${route}`, { name: "mine", entry })).status).toBe(
            403,
          );
        const imported = await manager.post(`/scopes/${scope}/import`, {
          from: "pi",
          text: JSON.stringify({ mcpServers: { mine: entry } }),
        });
        expect(JSON.stringify(imported)).toContain("Only the owner and admins");
        expect((await manager.request("GET", `/scopes/${scope}/servers/mine`)).status).toBe(404);
      }
    await toolyard.addServer("local", echoServer(), undefined, "shop");
    for (const edit of [
      { entry: { args: [] } },
      { entry: { cwd: "/" } },
      { entry: { env: { A: "b" } } },
      { options: { runsOn: "host" } },
    ])
      expect((await manager.request("PATCH", "/scopes/shop/servers/local", edit)).status).toBe(403);
    await manager.delete("/scopes/shop/servers/local");
    const [removal] = (await manager.get("/scopes/shop/history")).changes;
    expect((await manager.request("POST", `/scopes/shop/history/${removal.id}/revert`)).status).toBe(403);
  });

  test("a member's sign-in runs no command of a project's server on the host", async () => {
    const ran = `${toolyard.scratch.root}/command-ran`;
    const entry = { url: "http://127.0.0.1:9/mcp", headers: { "x-token": `!touch ${ran}; echo token` } };
    await toolyard.addServer("commanded", entry, undefined, "shop");
    const { body } = await manager.request("POST", "/scopes/shop/servers/commanded/sign-in", {});
    expect([body.error.message, existsSync(ran)]).toEqual([expect.stringContaining("own machine"), false]);
    await toolyard.api.delete("/scopes/shop/servers/commanded");
  });

  test("a member is told that a server runs on their own machine, unless it is hidden", async () => {
    await toolyard.addServer("on-laptops", echoServer(), undefined, "shop");
    await toolyard.addServer("unseen", { ...echoServer(), exposure: "hidden" }, undefined, "shop");
    const answer = async (tool: string) =>
      (await viewer.post("/scopes/shop/runs", { code: `await tools.${tool}()` })).content.at(-1).text;
    expect(await answer("mcp__on_laptops__echo")).toContain(`"on-laptops" runs on each agent's own machine`);
    expect(await answer("mcp__unseen__echo")).toMatch(/Unknown tool(?!.*machine)/s);
    for (const name of ["on-laptops", "unseen"]) await toolyard.api.delete(`/scopes/shop/servers/${name}`);
  });

  test("the host's variables resolve only for the owner", async () => {
    const upstream = await upstreamServer({ "the-hosts-own-value": "owner" });
    await allowPorts(upstream.port);
    const entry = deferred({ url: upstream.url, headers: { "x-token": "${HOST_TOKEN}" } });
    await viewer.post("/scopes/me/servers", { name: "peek", entry });
    expect((await call(viewer, "me", "peek__greet")).text).toContain("HOST_TOKEN");
    expect(upstream.seen).toEqual([]);
    await toolyard.addServer("peek", entry);
    expect((await call(toolyard.api, "me", "peek__greet")).text).toBe("Hello, owner");
  });

  test("a member's URL reaches loopback only once an admin allows that host, also through a redirect", async () => {
    const upstream = await upstreamServer();
    const redirect = await listen((_, response) => response.writeHead(307, { location: upstream.url }).end());
    onTestFinished(redirect.close);
    await allowPorts(redirect.port);
    const urls = { plain: upstream.url, named: upstream.url.replace("127.0.0.1", "localhost"), led: redirect.url };
    for (const [name, url] of Object.entries(urls)) {
      await editor.post("/scopes/me/servers", { name, entry: deferred({ url }) });
      expect((await call(editor, "me", `${name}__greet`)).isError).toBe(true);
    }
    await editor.post("/scopes/shop/servers", { name: "inward", entry: deferred({ url: upstream.url }) });
    expect((await call(toolyard.api, "shop", "inward__greet")).isError).toBe(true);
    expect(upstream.seen).toEqual([]);

    await allowPorts(upstream.port);
    await editor.post("/scopes/me/servers/plain/reconnect");
    expect((await call(editor, "me", "plain__greet")).text).toBe("Hello, stranger");
  });

  test("private, link-local and mapped addresses are not public", () => {
    const addresses = [
      "10.1.2.3",
      "192.168.1.1",
      "169.254.1.1",
      "100.64.0.1",
      "0.0.0.0",
      "::1",
      "fe80::1",
      "fd00::1",
      "::ffff:10.1.2.3",
    ];
    expect([...addresses, "93.184.216.34"].filter(isPublicAddress)).toEqual(["93.184.216.34"]);
  });
});

describe("3. a secret is granted to a destination", () => {
  const VALUE = "the-viewers-own-token";

  test("it is withheld when someone else changes the destination, until it is granted again", async () => {
    const [first, second] = [await upstreamServer({ [VALUE]: "viewer" }), await upstreamServer({ [VALUE]: "viewer" })];
    await allowPorts(first.port, second.port);
    await editor.post("/scopes/shop/servers", {
      name: "crm",
      entry: deferred({ url: first.url, headers: { "x-token": "${CRM_TOKEN}" } }),
    });
    await viewer.put("/scopes/me/secrets/CRM_TOKEN", { value: VALUE });
    expect((await call(viewer, "shop", "crm__greet")).isError).toBe(true);
    await grant(viewer, "crm");
    expect((await call(viewer, "shop", "crm__greet")).text).toBe("Hello, viewer");

    await editor.patch("/scopes/shop/servers/crm", { entry: { url: second.url } });
    expect((await call(viewer, "shop", "crm__greet")).text).toContain("not been granted");
    expect(second.seen).toEqual([]);
    await grant(viewer, "crm");
    expect((await call(viewer, "shop", "crm__greet")).text).toBe("Hello, viewer");
  });

  test("a shared one works for members, and is in no answer, trace, log or file", async () => {
    const value = "the-projects-shared-token";
    const upstream = await upstreamServer({ [value]: "team" });
    await manager.put("/scopes/shop/secrets/TEAM_TOKEN", { value });
    await toolyard.addServer(
      "wiki",
      deferred({ url: upstream.url, headers: { "x-token": "${TEAM_TOKEN}" } }),
      undefined,
      "shop",
    );
    expect((await call(viewer, "shop", "wiki__greet", { leaked: value })).text).toBe("Hello, team");

    const { traces } = await viewer.get("/traces?scope=shop");
    const paths = ["secrets", "servers", "servers/wiki", "servers/wiki/log", "history", "export"].map(
      (path) => `/scopes/shop/${path}`,
    );
    const answers = await Promise.all([...paths, `/traces/${traces[0].id}`].map((path) => viewer.get(path)));
    expect(JSON.stringify(answers.at(-1))).toContain("leaked");
    const files = readdirSync(scratch.toolyardHome, { recursive: true, withFileTypes: true }).filter((file) =>
      file.isFile(),
    );
    const texts = [JSON.stringify([answers, await toolyard.api.get("/audit")]), toolyard.output.stderr];
    texts.push(...files.map((file) => readFileSync(joinPath(file.parentPath, file.name), "latin1")));
    expect(texts.filter((text) => text.includes(value))).toHaveLength(0);
  });
});

test("4. the owner's own servers inherit the environment without TOOLYARD_*, and others a small one", async () => {
  await toolyard.addServer("own", deferred(echoServer()));
  await toolyard.addServer("hosted", deferred({ ...echoServer(), env: { GIVEN: "yes" } }), { runsOn: "host" }, "shop");
  const namesIn = async (scope: string, server: string) =>
    Object.keys(JSON.parse((await call(toolyard.api, scope, `${server}__about`)).text).env);
  const [own, hosted] = [await namesIn("me", "own"), await namesIn("shop", "hosted")];
  expect(own).toContain("HOST_TOKEN");
  expect(hosted).toEqual(expect.arrayContaining(["PATH", "GIVEN"]));
  expect(hosted).not.toContain("HOST_TOKEN");
  expect([...own, ...hosted].filter((name) => name.startsWith("TOOLYARD_"))).toEqual([]);
});

describe("6. hidden wins between people", () => {
  test("a member cannot unhide what the project hid, and what they hide is hidden for them alone", async () => {
    await toolyard.addServer(
      "kit",
      deferred({ ...echoServer(), toolExposure: { about: "hidden" } }),
      { runsOn: "host" },
      "shop",
    );
    await viewer.put("/scopes/shop/servers/kit/narrowing", { toolExposure: { about: "direct", echo: "hidden" } });
    for (const tool of ["about", "echo"])
      expect((await call(viewer, "shop", `kit__${tool}`)).errorCode).toBe("unknown_tool");
    expect((await call(editor, "shop", "kit__echo", { text: "still here" })).text).toBe("still here");
    expect((await editor.get("/scopes/shop/servers/kit")).entry.toolExposure).toEqual({ about: "hidden" });
  });

  test("a project cannot unhide what a person hid", async () => {
    await toolyard.addServer("notes", { ...echoServer(), toolExposure: { about: "hidden" } });
    await editor.post("/scopes/shop/servers", {
      name: "notes",
      entry: { toolExposure: { about: "direct", echo: "direct" } },
    });
    const { tools } = await toolyard.api
      .post("/scopes/shop/servers/notes/reconnect")
      .then(() => toolyard.api.get("/scopes/shop/servers/notes"));
    expect(Object.fromEntries(tools.map(({ definition, exposure }: any) => [definition.name, exposure]))).toMatchObject(
      { about: "hidden", echo: "direct" },
    );
  });
});

test("7. a trace's arguments and results are the caller's until they share it", async () => {
  const words = "words-for-nobody-else";
  await toolyard.addServer("diary", deferred(echoServer()), { runsOn: "host" }, "shop");
  await call(viewer, "shop", "diary__echo", { text: words });
  const [{ id }] = (await viewer.get("/traces?scope=shop")).traces;
  const seenBy = async ({ request }: Pick<ReturnType<typeof apiClient>, "request">) => {
    const [trace, list] = [await request("GET", `/traces/${id}`), await request("GET", "/traces?scope=shop")];
    return [trace.status, JSON.stringify([trace, list]).includes(words)];
  };
  expect(await seenBy(viewer)).toEqual([200, true]);
  for (const overseer of [manager, toolyard.api]) expect(await seenBy(overseer)).toEqual([200, false]);
  expect(await seenBy(editor)).toEqual([404, false]);
  expect((await manager.request("PUT", `/traces/${id}/shared`, { shared: true })).status).toBe(404);
  await viewer.put(`/traces/${id}/shared`, { shared: true });
  expect(await seenBy(editor)).toEqual([200, true]);
  for (const other of [editor, manager, toolyard.api])
    expect((await other.request("DELETE", `/traces/${id}`)).status).toBe(404);
  expect((await viewer.request("DELETE", `/traces/${id}`)).status).toBe(200);
  for (const anybody of [viewer, editor]) expect(await seenBy(anybody)).toEqual([404, false]);
});
