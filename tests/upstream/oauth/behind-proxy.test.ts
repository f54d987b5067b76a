import { afterAll, expect, onTestFinished, test } from "vitest";
import { CLIENT as GITHUB_CLIENT, startGithub } from "../../team/accounts/identity-providers.ts";
import { createCertificate, PROXY_PASSWORD, startProxy } from "../../fixtures/forward-proxy.ts";
import { listen } from "../../fixtures/oauth-servers.ts";
import { freshLaptop } from "../../agents/laptop/laptop.ts";
import { startProvider } from "../../tools/ai-providers/provider.ts";
import { freshScratch, freshToolyard } from "../../support/fresh.ts";
import { createScratch } from "../../support/scratch.ts";
import { sharedToolyard, unruly } from "../../support/shared-toolyard.ts";
import { cookieClient, join } from "../../support/team.ts";
import { addStrictShop } from "./sign-in-kit.ts";

const proxy = await startProxy();
const keys = createScratch();
const certificate = createCertificate(keys.root);
const env = { HTTP_PROXY: proxy.url, https_proxy: proxy.url, NODE_EXTRA_CA_CERTS: certificate.file };
const yard = sharedToolyard({ ...env, TYPESAFE_API_KEY: "a-model-key", TYPESAFE_BASE_URL: "https://models.corp.test" });
afterAll(() => (proxy.close(), keys.remove()));

/** Gives a loopback URL an origin that only the proxy knows. */
async function publish(loopbackUrl: string, origin: string) {
  const { port, origin: loopback } = new URL(loopbackUrl);
  const { hostname, protocol } = new URL(origin);
  const front = protocol === "https:" ? await certificate.inFrontOf(Number(port)) : undefined;
  onTestFinished(() => front?.close());
  proxy.routes.set(`${hostname}:${front ? 443 : 80}`, front?.port ?? Number(port));
  return loopbackUrl.replace(loopback, origin);
}

async function recorder() {
  const paths: string[] = [];
  const server = await listen((request, response) => (paths.push(request.url!), request.resume(), response.end("{}")));
  onTestFinished(server.close);
  return { paths, url: server.url };
}

const INITIALIZE = `${JSON.stringify({
  ...{ jsonrpc: "2.0", id: 1, method: "initialize" },
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
})}\n`;

test.each([
  ["http", "http://plain.corp.test"],
  ["http", "https://secure.corp.test"],
  ["sse", "https://legacy.corp.test"],
])("a server of type %s at %s", async (type, origin) => {
  const server = await yard.add({ type, url: await publish((await yard.remote(["--transport", type])).url, origin) });
  expect((await server.call("about")).error).toBeUndefined();
});

test("a certificate is still checked against the server's name", async () => {
  const server = await yard.add({ url: await publish((await yard.remote([])).url, "https://impostor.test") });
  const { problem } = await yard.toolyard.api.post(`${server.path}/reconnect`, {});
  expect(problem.message).toContain("is not in the cert's altnames");
});

test("discovery, sign-in and refresh", async () => {
  const shop = await addStrictShop(yard.toolyard, "cognito");
  const { provider } = shop;
  provider.issuer = await publish(provider.issuer, "https://login.corp.test");
  provider.metadata = { token_endpoint: "https://login.corp.test/oauth2/token" };
  await shop.connect();
  provider.accessTokens.clear();
  expect(await shop.call()).toBe("welcome");
  expect(provider.tokenRequests).toHaveLength(2);
});

test.each(["git.corp.test", "localhost"])("a sign-in provider at https://%s", async (host) => {
  const { api, url } = yard.toolyard;
  const callback = `${url}/api/auth/callback/github`;
  const github = await startGithub(callback);
  onTestFinished(github.close);
  const front = await certificate.inFrontOf(github.port);
  onTestFinished(front.close);
  proxy.routes.set("git.corp.test:443", front.port);
  const fields = {
    kind: "github",
    name: "GitHub",
    url: `https://${host === "localhost" ? `${host}:${front.port}` : host}`,
  };
  const email = `coder-${front.port}@example.com`;
  await api.put("/sign-in-providers/github", { ...fields, ...GITHUB_CLIENT });
  await api.post("/people", { email });
  github.user = { id: front.port, email, verified: true };
  const browser = cookieClient(url);
  const { searchParams } = await browser.postToAuth("signin/github", { callbackUrl: "/" });
  const approved = await fetch(`${github.url}/login/oauth/authorize?${searchParams}`, { redirect: "manual" });
  await browser.send(approved.headers.get("location")!);
  expect(await browser.me()).toMatchObject({ email });
});

test("models and embeddings", async () => {
  const [models, embeddings] = [await startProvider(), await recorder()];
  onTestFinished(models.close);
  await publish(models.url, "https://models.corp.test");
  const url = await publish(embeddings.url, "http://vectors.corp.test");
  await yard.toolyard.api.patch("/preferences", { embeddings: { url, model: "tiny" } });
  onTestFinished(async () => void (await yard.toolyard.api.patch("/preferences", { embeddings: null })));
  await (await yard.add(unruly())).call("about");
  const { script } = await yard.connect();
  await script(`await api({ query: "about" }); await models.classify({ provider: "typesafe", id: "jev-latest" }, {
    state: {}, questions: { happy: { type: "bool", instructions: "Happy?", criteria: { true: "Yes", false: "No" } } } })`);
  expect(models.requests).toMatchObject([{ key: "a-model-key" }]);
  await expect.poll(() => embeddings.paths).toContain("/v1/embeddings");
});

test("a member needs an admin's leave for a private host, and their local server gets no proxy password", async () => {
  const { api, addServer } = yard.toolyard;
  await api.post("/scopes", { slug: "shop" });
  const member = await join(yard.toolyard, "member@example.com", { project: "shop", projectRole: "viewer" });
  const { url } = await yard.remote([]);
  await member.post("/scopes/me/servers", { name: "direct", entry: { url } });
  expect((await member.post("/scopes/me/servers/direct/reconnect", {})).problem.message).toContain("private address");
  await api.patch("/preferences", { allowedHosts: ["wiki.corp.test"] });
  await member.post("/scopes/me/servers", {
    name: "wiki",
    entry: { url: await publish(url, "https://wiki.corp.test") },
  });
  expect((await member.post("/scopes/me/servers/wiki/reconnect", {})).state).toBe("connected");

  await addServer("local", unruly(), { runsOn: "host" }, "shop");
  const { text } = (await member.post("/scopes/shop/calls", { name: "local__about" })).result.content[0];
  const address = `http://127.0.0.1:${proxy.port}`;
  expect(JSON.parse(text).env).toMatchObject({ ...env, HTTP_PROXY: address, https_proxy: address });
  expect(text).not.toContain(encodeURIComponent(PROXY_PASSWORD));
});

test("commands reach the local Toolyard, and it a server on loopback, without the proxy", async () => {
  const server = await yard.add({ url: (await yard.remote([])).url });
  const options = { env: { NODE_USE_ENV_PROXY: "1" } };
  expect((await yard.toolyard.cli(["mcp", "list"], options)).stdout).toContain(`${server.name}: connected`);
  expect((await yard.toolyard.cli(["stdio"], { ...options, input: INITIALIZE })).stdout).toContain("serverInfo");
  expect(proxy.asked.filter((authority) => !authority.includes(".test:"))).toEqual([]);
});

test("a laptop reaches its team's server through a proxy that speaks TLS, and that server sends its spans", async () => {
  const collector = await recorder();
  const origin = "https://tools.corp.test";
  const host = await freshToolyard(freshScratch(), {
    env: {
      ...{ HTTPS_PROXY: proxy.url, TOOLYARD_URL: origin, OTEL_EXPORTER_OTLP_CERTIFICATE: certificate.file },
      OTEL_EXPORTER_OTLP_ENDPOINT: await publish(collector.url, "https://spans.corp.test"),
    },
  });
  await publish(host.url, origin);
  const front = await certificate.inFrontOf(proxy.port);
  onTestFinished(front.close);
  const HTTPS_PROXY = proxy.url.replace("http:", "https:").replace(/@.*/, `@localhost:${front.port}`);
  const laptop = freshLaptop();
  Object.assign(laptop.scratch.env, { HTTPS_PROXY, NODE_EXTRA_CA_CERTS: certificate.file });
  expect(await laptop.logIn(origin, await join(host, "mate@example.com"))).toMatchObject({ code: 0 });
  expect((await laptop.cli(["run", "-"], { input: "return 6 * 7" })).stdout).toContain("42");
  expect((await laptop.cli(["stdio"], { input: INITIALIZE })).stdout).toContain("serverInfo");
  await host.stop();
  expect(collector.paths).toContain("/v1/traces");
});
