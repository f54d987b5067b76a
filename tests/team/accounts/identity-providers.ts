// A real oidc-provider and a stand-in for GitHub, on loopback. Each signs in whoever the test last put in `user`.
import { generateKeyPairSync, hash, randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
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

/** As strict as GitHub's documentation. Like GitHub, it refuses a token request with status 200. */
export async function startGithub(callbackUrl: string) {
  const token = randomUUID();
  const challenges = new Map<string, string | null>();
  const server = await listen(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, server.url);
    const json = (answer: object) =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(answer));
    if (pathname === outside.hangsAt) return;
    if (pathname === outside.stallsAt) return response.writeHead(200).write("{");
    if (pathname === "/login/oauth/authorize") {
      const wanted = { client_id: CLIENT.clientId, redirect_uri: callbackUrl, code_challenge_method: "S256" };
      if (Object.entries(wanted).some(([name, value]) => query.get(name) !== value))
        return response.writeHead(404).end();
      const code = randomUUID();
      challenges.set(code, query.get("code_challenge"));
      outside.scope = query.get("scope") ?? "";
      const answer = new URLSearchParams(outside.denies ? { error: "access_denied" } : { code });
      answer.set("state", query.get("state") ?? "");
      return response.writeHead(302, { location: `${callbackUrl}?${answer}` }).end();
    }
    if (pathname === "/login/oauth/access_token" && request.method === "POST") {
      const form = new URLSearchParams(await text(request));
      const answer = (fields: Record<string, string>) =>
        request.headers.accept?.includes("json") ? json(fields) : response.end(String(new URLSearchParams(fields)));
      const challenge = challenges.get(form.get("code") ?? "");
      challenges.delete(form.get("code") ?? "");
      if (request.headers.authorization !== `Basic ${btoa(`${CLIENT.clientId}:${CLIENT.clientSecret}`)}`)
        return answer({ error: "incorrect_client_credentials" });
      if (form.get("redirect_uri") !== callbackUrl) return answer({ error: "redirect_uri_mismatch" });
      if (challenge !== hash("sha256", form.get("code_verifier") ?? "", "base64url"))
        return answer({ error: "bad_verification_code" });
      return answer({ access_token: token, token_type: "bearer", scope: outside.scope });
    }
    if (!request.headers["user-agent"]) return response.writeHead(403).end();
    if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    const { id, email, verified } = outside.user;
    if (pathname === "/api/v3/user") return json({ id, email });
    if (pathname === "/api/v3/user/emails" && outside.scope.split(" ").includes("user:email"))
      return json([{ email, verified, primary: true }]);
    response.writeHead(404).end();
  });
  /** At `hangsAt` it never answers, and at `stallsAt` it never ends its answer. */
  const outside = { ...server, user: nobody(), scope: "", denies: false, hangsAt: "", stallsAt: "" };
  return outside;
}
