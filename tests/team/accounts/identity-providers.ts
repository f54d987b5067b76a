// A real oidc-provider and a stand-in for GitHub, on loopback. Each signs in whoever the test last put in `user`.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { listen } from "../../fixtures/oauth-servers.ts";

const { default: Provider } = createRequire(import.meta.url)("oidc-provider");

export const CLIENT = { clientId: "toolyard", clientSecret: "the-providers-client-secret" };

const nobody = () => ({ id: 0, email: "", verified: false });

export async function startOidc(callbackUrl: string) {
  const server = await listen((request, response) =>
    request.url?.startsWith("/interaction/") ? logIn(request, response) : serve(request, response),
  );
  const outside = { ...server, user: nobody() };
  const provider = new Provider(server.url, {
    clients: [{ client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [callbackUrl] }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["fixture"] },
    claims: { email: ["email", "email_verified"] },
    ttl: { AccessToken: 600, IdToken: 600, Grant: 600, Session: 600, Interaction: 600 },
    features: { devInteractions: { enabled: false } },
    findAccount: (_: unknown, accountId: string) => ({
      accountId,
      claims: () => ({ sub: accountId, email: outside.user.email, email_verified: outside.user.verified }),
    }),
  });
  const serve = provider.callback();
  async function logIn(request: unknown, response: unknown) {
    const accountId = String(outside.user.id);
    const grant = new provider.Grant({ accountId, clientId: CLIENT.clientId });
    grant.addOIDCScope("openid email");
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }
  return outside;
}

export async function startGithub(callbackUrl: string) {
  const token = randomUUID();
  const server = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, server.url);
    const { id, email, verified } = outside.user;
    if (pathname === "/login/oauth/authorize")
      return response
        .writeHead(302, { location: `${callbackUrl}?code=granted&state=${searchParams.get("state")}` })
        .end();
    const [authorization, answer] = {
      "/login/oauth/access_token": [
        `Basic ${btoa(`${CLIENT.clientId}:${CLIENT.clientSecret}`)}`,
        { access_token: token, token_type: "bearer" },
      ],
      "/api/v3/user": [`Bearer ${token}`, { id, email }],
      "/api/v3/user/emails": [`Bearer ${token}`, [{ email, verified, primary: true }]],
    }[pathname] ?? [null];
    if (request.headers.authorization !== authorization) return response.writeHead(401).end();
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
  const outside = { ...server, user: nobody() };
  return outside;
}
