import { join } from "node:path";
import { onTestFinished } from "vitest";
import { AuthFile } from "../../../server/agents/pi/auth-file.ts";
import { createBrowser } from "../../fixtures/oauth-browser.ts";
import { type OAuthServers, startOAuthServers } from "../../fixtures/oauth-servers.ts";
import { CLIENT, startStrictProvider, type StrictProvider } from "../../fixtures/strict-providers.ts";
import { readJson } from "../../support/scratch.ts";
import type { RunningToolyard } from "../../support/toolyard.ts";

let count = 0;

export async function freshServers(options?: Parameters<typeof startOAuthServers>[0]) {
  const servers = await startOAuthServers(options);
  onTestFinished(servers.close);
  return servers;
}

/** Adds a protected server to the owner's scope for one test. */
export async function addShop(toolyard: RunningToolyard, fields: object = {}, given?: OAuthServers) {
  const servers = given ?? (await freshServers());
  const name = `shop${++count}`;
  const path = `/scopes/me/servers/${name}`;
  const { api, scratch } = toolyard;
  await toolyard.addServer(name, { url: servers.url, ...fields });
  onTestFinished(async () => void (await api.request("DELETE", path, {}).catch(() => {})));
  const authPath = join(scratch.agentDir, "mcp-auth.json");
  const shop = {
    ...{ name, path, servers, authPath },
    start: async () => (await api.post(`${path}/sign-in`, {})) as { authorizationUrl: string; redirectUri: string },
    /** The address that the browser is sent back to. */
    approve: async (form?: Record<string, string>) =>
      createBrowser().approve((await shop.start()).authorizationUrl, form),
    finish: (url: string) => api.request("POST", "/oauth/finish", { url }),
    async connect(account = "first") {
      await api.post("/oauth/finish", { url: await shop.approve({ account }) });
      await api.post(`${path}/reconnect`, {});
    },
    /** Why a sign-in cannot begin. */
    refusal: async () => (await api.request("POST", `${path}/sign-in`, {})).body.error?.message as string,
    status: () => api.get(`${path}/sign-in`),
    state: async () => (await api.get(path)).state as string,
    async call(tool = "whoami") {
      const { body } = await api.request("POST", "/scopes/me/calls", { name: `${name}__${tool}` });
      return body.error ?? body.result.content[0].text;
    },
    /** Its entry in Pi's file. */
    entry: () => readJson(authPath)[`mcp__${name}|${servers.url}`],
    edit: (change: (entry: any) => any) => new AuthFile(scratch.agentDir).update({ name, url: servers.url }, change),
    /** Ends the access token at the provider alone, so that only a 401 tells. */
    expireUnannounced: () => servers.expire(shop.entry().tokens.access_token),
    expireIn: (ms: number) => shop.edit((entry) => ({ ...entry, tokensExpireAt: Date.now() + ms })),
  };
  return shop;
}

/** As `addShop`, behind a stand-in for a large provider and with a client that is registered there. */
export async function addStrictShop(
  toolyard: RunningToolyard,
  kind: Parameters<typeof startStrictProvider>[0],
  oauth: (provider: StrictProvider) => object | void = () => {},
) {
  const provider = await startStrictProvider(kind);
  onTestFinished(provider.close);
  const fields = { oauth: { ...CLIENT, ...oauth(provider) } };
  return { ...(await addShop(toolyard, fields, { url: provider.url } as OAuthServers)), provider };
}

/** Holds back the provider's answer to the next token request, which it has already acted on. */
export function holdTokenAnswer(servers: OAuthServers) {
  const [arrived, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  servers.tamper = async (context, next) => {
    await next();
    if (context.path !== "/token") return;
    servers.tamper = undefined;
    arrived.resolve();
    await released.promise;
  };
  return { arrived: arrived.promise, release: released.resolve };
}

/** Rewrites the JSON that the provider answers with at matching paths. */
export function rewrite(servers: OAuthServers, path: RegExp, change: (body: any) => object) {
  servers.tamper = async (context, next) => {
    await next();
    if (path.test(context.path) && context.status < 300) context.body = change(context.body);
  };
}
