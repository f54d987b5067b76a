import { join as joinPath } from "node:path";
import { auth } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freshScratch } from "../support/fresh.ts";
import { connectClient } from "../support/mcp-client.ts";
import { converseWithPi, PI_BIN, piMcpList } from "../support/pi.ts";
import { startNode } from "../support/processes.ts";
import { createScratch, readJson, writeFile } from "../support/scratch.ts";
import { echoServer } from "../support/servers.ts";
import { cookieClient, join, type Teammate } from "../support/team.ts";
import { type RunningToolyard, startToolyard } from "../support/toolyard.ts";
import { startHeaderServer } from "./header-server.ts";
import { consent, oauthClient, REDIRECT_URI, register } from "./oauth-client.ts";

const SHOP = "/mcp/projects/shop";
const scratch = createScratch();
let toolyard: RunningToolyard;
let member: Teammate;

beforeAll(async () => {
  toolyard = await startToolyard(scratch);
  await toolyard.api.post("/scopes", { slug: "shop" });
  await toolyard.addServer("echo", { ...echoServer(), exposure: "direct" }, { runsOn: "host" }, "shop");
  member = await join(toolyard, "member@example.com", { project: "shop" });
});
afterAll(() => toolyard.stop().then(scratch.remove));

async function rpc(token: string, { path = SHOP, method = "ping", params = {}, headers = {} } = {}) {
  const response = await fetch(toolyard.url + path, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
  });
  await response.text();
  return response;
}
const statusWith = async (token: string, path = SHOP) => (await rpc(token, { path })).status;
const newestKey = async () => (await member.get("/keys")).keys.at(-1);

describe("real clients sign in with only the URL", () => {
  test("pi mcp login, then Pi calls a tool, refreshes, and is out once the grant is revoked", async () => {
    const laptop = freshScratch({ mcpServers: { yard: { url: toolyard.url + SHOP, exposure: "direct" } } });
    // With no PATH, Pi finds no browser to open.
    const login = startNode(laptop, [PI_BIN, "mcp", "login", "yard"], { env: { PATH: "" } });
    onTestFinished(() => void login.child.kill());
    const [authorizationUrl] = await login.printed(/http\S+\/oauth\/authorize\S+(?=\n)/);
    await fetch(await consent(member, authorizationUrl));
    expect((await login.ended).code).toBe(0);

    const authFile = joinPath(laptop.agentDir, "mcp-auth.json");
    const [[name, before]] = Object.entries<any>(readJson(authFile)) as [[string, any]];
    writeFile(authFile, { [name]: { ...before, tokensExpireAt: 1 } });
    const { toolResults } = await converseWithPi(laptop, [
      { tool: "mcp__yard__echo__echo", args: { text: "signed in" } },
    ]);
    expect(toolResults).toEqual(["signed in"]);
    expect(readJson(authFile)[name].tokens.refresh_token).not.toBe(before.tokens.refresh_token);

    const grant = await newestKey();
    expect(grant).toMatchObject({ kind: "oauth", label: "pi", project: "shop", manage: false });
    await member.delete(`/keys/${grant.id}`);
    expect((await piMcpList(laptop)).servers[0].state).toBe("needs-auth");
  });

  test.each(["127.0.0.1", "localhost"])("the SDK's client, at one server's URL on %s", async (host) => {
    const serverUrl = `http://${host}:${toolyard.port}${SHOP}/servers/echo`;
    const kept: Record<string, any> = {};
    const provider = {
      redirectUrl: REDIRECT_URI,
      clientMetadata: { client_name: "SDK", redirect_uris: [REDIRECT_URI] },
      ...{ clientInformation: () => kept.client, saveClientInformation: (client: any) => void (kept.client = client) },
      ...{ tokens: () => kept.tokens, saveTokens: (tokens: any) => void (kept.tokens = tokens) },
      ...{ codeVerifier: () => kept.verifier, saveCodeVerifier: (verifier: string) => void (kept.verifier = verifier) },
      ...{ discoveryState: () => kept.found, saveDiscoveryState: (found: any) => void (kept.found = found) },
      redirectToAuthorization: async (url: URL) => void (kept.answer = (await consent(member, url.href)).searchParams),
    };
    expect(await auth(provider, { serverUrl })).toBe("REDIRECT");
    await auth(provider, { serverUrl, authorizationCode: kept.answer.get("code"), iss: kept.answer.get("iss") });
    const gateway = await connectClient(serverUrl, kept.tokens.access_token);
    onTestFinished(gateway.close);
    expect((await gateway.call("echo", { text: "hi" })).text).toBe("hi");
  });

  test("a plain key in Pi's mcp-auth.json still works", async () => {
    const url = toolyard.url + SHOP;
    const laptop = freshScratch({ mcpServers: { yard: { url } } });
    const tokens = { access_token: await member.createKey("shop"), token_type: "Bearer" };
    writeFile(joinPath(laptop.agentDir, "mcp-auth.json"), { [`mcp__yard|${url}`]: { serverUrl: url, tokens } });
    expect((await piMcpList(laptop)).servers[0].state).toBe("connected");
  });
});

test("a 401 leads to metadata about that very URL, whether or not the project exists", async () => {
  for (const path of [SHOP, "/mcp/projects/none", "/mcp"]) {
    const [, metadataUrl] = /resource_metadata="(.*)"/.exec(
      (await rpc("wrong", { path })).headers.get("www-authenticate")!,
    )!;
    expect(await (await fetch(metadataUrl!)).json()).toMatchObject({
      resource: toolyard.url + path,
      authorization_servers: [toolyard.url],
    });
  }
});

test.each([
  ["http://example.com/callback", 400],
  ["javascript:alert(1)", 400],
  ["https://example.com/callback#part", 400],
  [`https://example.com/${"long".repeat(300)}`, 400],
  ["https://example.com/callback", 201],
  ["editor://extension/callback", 201],
])("registering the redirect URI %.40s", async (uri, status) => {
  expect((await register(toolyard.url, { redirect_uris: [uri] })).status).toBe(status);
});

describe("an authorization request", () => {
  const sentTo = async (changes: object) => {
    const client = await oauthClient(toolyard.url, SHOP);
    return (await member.send(client.authorizationUrl(changes))).headers.get("location");
  };

  test("may use any port on loopback, and no other redirect URI", async () => {
    expect(await sentTo({ redirect_uri: "http://127.0.0.1:2/callback" })).toContain("/consent?request=");
    expect(await sentTo({ redirect_uri: `${REDIRECT_URI}/more` })).toBeNull();
    expect(await sentTo({ redirect_uri: "https://example.com/callback" })).toBeNull();
  });

  test("needs S256 and a gateway URL", async () => {
    expect(await sentTo({ code_challenge_method: "plain" })).toContain("error=invalid_request");
    expect(await sentTo({ resource: "https://example.com/mcp" })).toContain("error=invalid_target");
    expect(await sentTo({ resource: `${toolyard.url}/api/v1` })).toContain("error=invalid_target");
  });

  test("that is denied carries the state and the issuer, and no code", async () => {
    const answer = await consent(member, (await oauthClient(toolyard.url, SHOP)).authorizationUrl(), false);
    expect(Object.fromEntries(answer.searchParams)).toEqual({
      error: "access_denied",
      state: "kept",
      iss: toolyard.url,
    });
  });

  test("cannot be approved from another origin, as a form, or by an outsider", async () => {
    const request = new URL((await sentTo({}))!).searchParams.get("request");
    const body = JSON.stringify({ request, approve: true });
    const post = async (headers: Record<string, string>, browser: ReturnType<typeof cookieClient> = member) =>
      (
        await browser.send("/api/v1/consent", {
          method: "POST",
          body,
          headers: { "content-type": "application/json", ...headers },
        })
      ).status;
    expect(await post({ origin: "http://127.0.0.1:1" })).toBe(403);
    expect(await post({ "content-type": "text/plain" })).toBe(400);
    expect(await post({}, await join(toolyard, "outsider@example.com"))).toBe(404);
    expect(await post({ origin: toolyard.url })).toBe(200);
  });
});

test("a code needs its client, verifier, redirect URI and resource, and a second use ends the grant", async () => {
  const client = await oauthClient(toolyard.url, SHOP);
  const code = await client.codeFrom(member);
  const mistakes = [
    { client_id: (await register(toolyard.url)).client_id },
    { code_verifier: "x".repeat(43) },
    { redirect_uri: "http://127.0.0.1:2/callback" },
    { resource: `${toolyard.url}/mcp` },
  ];
  for (const mistake of mistakes) expect((await client.redeem(code, mistake)).error).toBe("invalid_grant");
  const { access_token } = await client.redeem(code);
  expect(await statusWith(access_token)).toBe(200);
  expect((await client.redeem(code)).error).toBe("invalid_grant");
  expect(await statusWith(access_token)).toBe(401);
});

test("a token opens one gateway URL, and a refresh token opens none", async () => {
  const { access_token, refresh_token } = await (await oauthClient(toolyard.url, SHOP)).signIn(member);
  for (const path of ["/mcp", `${SHOP}/servers/echo`]) expect(await statusWith(access_token, path)).toBe(401);
  expect(await statusWith(refresh_token)).toBe(401);
  expect(await statusWith(access_token.replace(/\.\d/, ".9"))).toBe(401);
});

test("a refresh keeps the MCP session, and an old refresh token ends the grant", async () => {
  const client = await oauthClient(toolyard.url, SHOP);
  const first = await client.signIn(member);
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const sessionId = (await rpc(first.access_token, { method: "initialize", params })).headers.get("mcp-session-id")!;
  expect((await client.refresh(first.refresh_token, { resource: `${toolyard.url}/mcp` })).error).toBe("invalid_grant");

  const [second, twin] = await Promise.all([client.refresh(first.refresh_token), client.refresh(first.refresh_token)]);
  expect(second.refresh_token).not.toBe(first.refresh_token);
  expect(twin.refresh_token).toBe(second.refresh_token);
  const third = await client.refresh(second.refresh_token);
  expect((await rpc(third.access_token, { headers: { "mcp-session-id": sessionId } })).status).toBe(200);

  expect((await client.refresh(first.refresh_token)).error).toBe("invalid_grant");
  expect(await statusWith(third.access_token)).toBe(401);
  expect((await client.refresh(third.refresh_token)).error).toBe("invalid_grant");
});

test("a client revokes its own grant", async () => {
  const client = await oauthClient(toolyard.url, SHOP);
  const { access_token, refresh_token } = await client.signIn(member);
  await (await oauthClient(toolyard.url, SHOP)).revoke(refresh_token);
  expect(await statusWith(access_token)).toBe(200);
  await client.revoke(refresh_token);
  expect(await statusWith(access_token)).toBe(401);
});

test("a caller's token is never passed upstream", async () => {
  const upstream = await startHeaderServer();
  onTestFinished(upstream.close);
  await toolyard.addServer("remote", { url: upstream.url, exposure: "direct" }, undefined, "shop");
  const { access_token } = await (await oauthClient(toolyard.url, SHOP)).signIn(member);
  const gateway = await connectClient(toolyard.url + SHOP, access_token);
  onTestFinished(gateway.close);
  expect((await gateway.call("remote__greet")).text).toBe("Hello, stranger");
  expect(JSON.stringify(upstream.seen)).not.toContain(access_token);
});
