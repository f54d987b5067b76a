import { createPrivateKey } from "node:crypto";
import {
  ClientCredentialsProvider,
  computeScopeUnion,
  createPrivateKeyJwtAuth,
  fetchToken,
} from "@modelcontextprotocol/client";
import { z } from "zod";
import { attempt, ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { TokenSource } from "./bearer-fetch.ts";
import { type Credential, isDue, issuedTokens, missingScopes, secretsOf } from "./credential.ts";
import { resourceFor, scopeForClient } from "./dialects.ts";
import { type Challenge, discover, sameIssuer } from "./discovery.ts";
import { oauthClient, oauthFailure, secureUrl } from "./requests.ts";
import { type OAuthTarget, serverSignInId } from "./target.ts";

const ALGORITHMS: Record<string, string> = { RSA: "RS256", "P-256": "ES256", "P-384": "ES384", "P-521": "ES512" };

/** The authorization server that each client's secret has been sent to. */
export const CLIENT_ISSUERS = defineKind({ name: "oauth-client-issuer", schema: z.string(), owner: "person" });

export interface ClientTokenParts {
  /** The authorization server that first took each client's secret. */
  issuers: Documents<typeof CLIENT_ISSUERS>;
  masker: Masker;
}

/** The client-credentials grant. A token can be had again at any time, so it is kept only with its connection. */
export function clientTokens(
  parts: ClientTokenParts,
  target: OAuthTarget,
  onToken: (token: string) => void,
): TokenSource {
  let credential: Credential = {};
  let challenge: Challenge | undefined;
  let renewing: Promise<string> | undefined;

  const renew = (): Promise<string> =>
    (renewing ??= requestToken(parts, target, challenge, credential)
      .then(
        (issued) => {
          credential = issued;
          onToken(issued.tokens.access_token);
          return issued.tokens.access_token;
        },
        (error: unknown) => Promise.reject(oauthFailure(`Server "${target.name}" got no token for its client.`, error)),
      )
      .finally(() => (renewing = undefined)));

  return {
    async current() {
      const token = credential.tokens?.access_token;
      // A REST API need not ask for one. It may answer 403, or as it does to anybody.
      if (!token && target.entry.type === "openapi") return renew();
      // The old token may still be taken. If it is not, the next attempt tells why there is no new one.
      return isDue(credential) ? renew().catch(() => ((credential.tokensExpireAt = undefined), token)) : token;
    },

    async refused(refusal) {
      challenge = refusal.challenge;
      const wantsScope = challenge.error === "insufficient_scope";
      if (refusal.isRetry || (wantsScope && target.entry.oauth?.scope)) {
        const missing = missingScopes(challenge.scope, credential).join(" ");
        throw new ToolyardError(
          "server_error",
          `Server "${target.name}" refused its client's token. ${wantsScope && missing ? `It lacks the scope ${missing}.` : "Check oauth.scope, and the client's rights."}`,
        );
      }
      const latest = credential.tokens?.access_token;
      return latest && latest !== refusal.token ? latest : renew();
    },
  };
}

async function requestToken(
  { issuers, masker }: ClientTokenParts,
  target: OAuthTarget,
  challenge: Challenge | undefined,
  earlier: Credential,
): Promise<ReturnType<typeof issuedTokens> & Credential> {
  const { clientId = "", clientSecret = "", scope: configured, authServerMetadataUrl } = target.entry.oauth ?? {};
  const discovery = earlier.discovery ?? (await discover(target, challenge));
  const metadata = discovery.authorizationServerMetadata;
  secureUrl(metadata.token_endpoint, "token endpoint");
  // Nobody watches this sign-in, so a server must not be able to have the secret sent somewhere new.
  const id = `${serverSignInId(target)} ${clientId}`;
  const known = await issuers.get(id);
  if (known && !authServerMetadataUrl && !sameIssuer(known, metadata.issuer))
    throw new ToolyardError(
      "server_error",
      `Its client is registered with ${known}, but it now names ${metadata.issuer}. If that is right, set oauth.authServerMetadataUrl.`,
    );
  const advertised =
    computeScopeUnion(earlier.tokens?.scope, challenge?.scope) ??
    computeScopeUnion(...(discovery.resourceMetadata?.scopes_supported ?? []));
  const scope = configured || scopeForClient(metadata, advertised);
  const provider = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: metadata.issuer });
  const response = await fetchToken(
    Object.assign(provider, { addClientAuthentication: signedAssertion(clientId, clientSecret) }),
    metadata.issuer,
    { metadata, scope, resource: resourceFor(discovery, scope), fetchFn: oauthClient(target.fetch) },
  );
  const issued = issuedTokens(response, scope);
  masker.add(...secretsOf(issued));
  if (known !== metadata.issuer) await issuers.put(id, metadata.issuer, { userId: target.person.id });
  return { discovery, ...issued };
}

/** A secret that is a private key is never sent. It signs an assertion instead (RFC 7523). */
function signedAssertion(clientId: string, secret: string): ReturnType<typeof createPrivateKeyJwtAuth> | undefined {
  if (!secret.includes("PRIVATE KEY-----")) return undefined;
  // OpenSSL's words would help nobody.
  const privateKey = attempt(() => createPrivateKey(secret).export({ format: "jwk" }));
  const alg = ALGORITHMS[privateKey?.crv ?? privateKey?.kty ?? ""];
  if (alg) return createPrivateKeyJwtAuth({ issuer: clientId, subject: clientId, privateKey: { ...privateKey }, alg });
  throw new ToolyardError(
    "server_error",
    "Its private key must be an RSA or EC key in PEM, with its line breaks and no passphrase.",
  );
}
