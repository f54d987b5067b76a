import { afterAll, expect, test } from "vitest";
import { listen } from "../../fixtures/oauth-servers.ts";
import { sharedToolyard } from "../../support/shared-toolyard.ts";
import { cookieClient } from "../../support/team.ts";
import { CLIENT, startGithub } from "./identity-providers.ts";

const yard = sharedToolyard();
const standIns: { close(): Promise<void> }[] = [];
afterAll(() => Promise.all(standIns.map(({ close }) => close())));

/** Resolves to the error that the sign-in page is given, and to who is signed in. */
async function signInWith(id: string, provider: object) {
  const { api, url: origin } = yard.toolyard;
  await api.put(`/sign-in-providers/${id}`, { name: id, ...CLIENT, ...provider });
  const browser = cookieClient(origin);
  let url = await browser.postToAuth(`signin/${id}`, { callbackUrl: "/" });
  while (url.origin !== origin || url.pathname.startsWith("/api/"))
    url = new URL((await browser.send(url.href)).headers.get("location")!, url);
  return { error: url.searchParams.get("error"), email: (await browser.me())?.email };
}

async function signInWithGithub(id: string, behaviour: object, provider: object = {}) {
  const github = await startGithub(`${yard.toolyard.url}/api/auth/callback/${id}`);
  standIns.push(github);
  const { person } = await yard.toolyard.api.post("/people", { email: `${id}@example.com` });
  Object.assign(github, { user: { id: 1, email: person.email, verified: true } }, behaviour);
  return signInWith(id, { kind: "github", url: github.url, ...provider });
}

// They wait for their deadlines together.
test.concurrent.for([
  ["works", {}, { error: null, email: "works@example.com" }],
  ["denied", { denies: true }, { error: "ConsentDenied" }],
  ["token-hangs", { hangsAt: "/login/oauth/access_token" }, { error: "ProviderSilent" }],
  ["token-stalls", { stallsAt: "/login/oauth/access_token" }, { error: "ProviderSilent" }],
  ["emails-hang", { hangsAt: "/api/v3/user/emails" }, { error: "ProviderSilent" }],
] as const)("GitHub sign-in: %s", async ([id, behaviour, outcome]) => {
  expect(await signInWithGithub(id, behaviour)).toEqual(outcome);
});

test.concurrent("GitHub's refusal of the client secret, which has status 200, signs nobody in", async () => {
  expect(await signInWithGithub("wrong", {}, { clientSecret: "not-the-secret" })).toEqual({ error: "OAuthCallback" });
});

test.concurrent("an OIDC provider that hangs is told from one that is not there", async () => {
  const [hanging, gone] = [await listen(), await listen((request) => request.socket.destroy())];
  standIns.push(hanging, gone);
  expect(await signInWith("gone", { kind: "oidc", url: gone.url })).toEqual({ error: "OAuthSignin" });
  expect(await signInWith("hanging", { kind: "oidc", url: hanging.url })).toEqual({ error: "ProviderSilent" });
});

test.concurrent("a server's sign-in provider that hangs is named", async () => {
  const hanging = await listen();
  standIns.push(hanging);
  const resource = await listen((request, response) =>
    request.url?.startsWith("/.well-known/oauth-protected-resource")
      ? response.end(JSON.stringify({ resource: `${resource.url}/mcp`, authorization_servers: [hanging.url] }))
      : response.writeHead(401).end(),
  );
  standIns.push(resource);
  await yard.toolyard.addServer("shop", { url: `${resource.url}/mcp` });
  const { body } = await yard.toolyard.api.request("POST", "/scopes/me/servers/shop/sign-in", {});
  expect(body.error.message).toBe(`Cannot sign in to "shop". 127.0.0.1:${hanging.port} did not answer within 15 s.`);
});
