import { hash, randomBytes } from "node:crypto";
import type { CookieClient } from "../support/team.ts";

export const REDIRECT_URI = "http://127.0.0.1:1/callback";

export async function register(url: string, metadata: object = {}) {
  const response = await fetch(`${url}/oauth/register`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ client_name: "Test client", redirect_uris: [REDIRECT_URI], ...metadata }),
  });
  return { status: response.status, ...((await response.json()) as any) };
}

/** Plays the person's part of an authorization URL, and resolves to where their browser is sent. */
export async function consent(browser: CookieClient, authorizationUrl: string, approve = true) {
  const page = new URL((await browser.send(authorizationUrl)).headers.get("location")!);
  return new URL((await browser.post("/consent", { request: page.searchParams.get("request"), approve })).url);
}

/** An OAuth client taken step by step, so that a test can get any step wrong. */
export async function oauthClient(url: string, path: string) {
  const { client_id } = await register(url);
  const code_verifier = randomBytes(32).toString("base64url");
  const common = { client_id, resource: url + path };
  const post = async (endpoint: string, fields: object) => {
    const response = await fetch(`${url}/oauth/${endpoint}`, {
      method: "POST",
      body: new URLSearchParams({ ...common, ...fields }),
    });
    return (await response.json()) as any;
  };
  const authorizationUrl = (changes: object = {}) => {
    const pkce = { code_challenge: hash("sha256", code_verifier, "base64url"), code_challenge_method: "S256" };
    const query = { ...common, ...pkce, response_type: "code", redirect_uri: REDIRECT_URI, state: "kept", ...changes };
    return `${url}/oauth/authorize?${new URLSearchParams(query)}`;
  };
  const codeFrom = async (browser: CookieClient) =>
    (await consent(browser, authorizationUrl())).searchParams.get("code")!;
  const redeem = (code: string, changes: object = {}) =>
    post("token", { grant_type: "authorization_code", code, code_verifier, redirect_uri: REDIRECT_URI, ...changes });
  return {
    ...{ authorizationUrl, codeFrom, redeem },
    signIn: async (browser: CookieClient) => redeem(await codeFrom(browser)),
    refresh: (refresh_token: string, changes: object = {}) =>
      post("token", { grant_type: "refresh_token", refresh_token, ...changes }),
    revoke: (token: string) => post("revoke", { token }),
  };
}
