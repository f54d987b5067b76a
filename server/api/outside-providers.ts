import type { OAuthConfig } from "next-auth/providers/oauth";
import { z } from "zod";
import type { OutsideIdentity, Provider } from "../team/accounts/providers.ts";
import type { Fetch, Outbound } from "../upstream/network/outbound.ts";
import { ProxyAgent } from "../upstream/network/proxy-agent.ts";

const GITHUB = "https://github.com";
/** How long a person waits for a provider, over all the requests of one step. */
export const PROVIDER_WAIT_MS = 10_000;
/** This only frees the socket, after the person has been told. */
const REQUEST_TIMEOUT_MS = 2 * PROVIDER_WAIT_MS;

const githubUser = z.object({ id: z.number() });
const githubEmails = z.array(z.object({ email: z.string(), verified: z.boolean(), primary: z.boolean() }));

/** A provider as next-auth takes it. The profile that it hands to the `signIn` callback is an `OutsideIdentity`. */
export function nextAuthProvider(
  { id, name, kind, url, clientId, clientSecret }: Provider,
  outbound: Outbound,
): OAuthConfig<OutsideIdentity> {
  const common = {
    ...{ id, name, clientId, clientSecret },
    type: "oauth" as const,
    httpOptions: { timeout: REQUEST_TIMEOUT_MS, agent: new ProxyAgent(outbound.proxies) },
    profile: ({ subject }: OutsideIdentity) => ({ id: subject }),
  };
  return { ...common, ...(kind === "github" ? github(url, outbound.client({ guarded: false })) : oidc(url)) };
}

function oidc(issuer: string): Partial<OAuthConfig<OutsideIdentity>> {
  return {
    wellKnown: `${issuer}/.well-known/openid-configuration`,
    authorization: { params: { scope: "openid email" } },
    idToken: true,
    checks: ["pkce", "state", "nonce"],
    userinfo: {
      async request({ client, tokens }) {
        const tokenSet = tokens as Exclude<Parameters<typeof client.userinfo>[0], string>;
        const signed = tokenSet.claims();
        // A provider may keep the email out of the ID token.
        const asks = signed.email === undefined && client.issuer.metadata.userinfo_endpoint !== undefined;
        const { email, email_verified } = asks ? await client.userinfo(tokenSet) : signed;
        return asProfile({ subject: signed.sub, verifiedEmails: email && email_verified === true ? [email] : [] });
      },
    },
  };
}

/** next-auth's own GitHub provider takes an email whether or not GitHub has verified it. */
function github(url: string, fetch: Fetch): Partial<OAuthConfig<OutsideIdentity>> {
  const api = url === GITHUB ? "https://api.github.com" : `${url}/api/v3`;
  return {
    issuer: `${url}/login/oauth`,
    authorization: { url: `${url}/login/oauth/authorize`, params: { scope: "user:email" } },
    token: `${url}/login/oauth/access_token`,
    checks: ["pkce", "state"],
    userinfo: {
      async request({ tokens }) {
        const get = async (path: string): Promise<unknown> => {
          const headers = { authorization: `Bearer ${tokens.access_token}` };
          const response = await fetch(api + path, { headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
          if (!response.ok) throw new Error(`GitHub answered ${path} with ${response.status}.`);
          return response.json();
        };
        const [user, emails] = await Promise.all([get("/user"), get("/user/emails")]);
        const verified = githubEmails.parse(emails).filter(({ verified }) => verified);
        return asProfile({
          subject: String(githubUser.parse(user).id),
          verifiedEmails: verified.sort((a, b) => Number(b.primary) - Number(a.primary)).map(({ email }) => email),
        });
      },
    },
  };
}

function asProfile(identity: OutsideIdentity): OutsideIdentity & { sub: string } {
  return { ...identity, sub: identity.subject };
}
