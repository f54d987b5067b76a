import type { IncomingMessage, ServerResponse } from "node:http";
import {
  InvalidClientMetadataError,
  InvalidGrantError,
  InvalidTokenError,
} from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { authorizationHandler } from "@modelcontextprotocol/sdk/server/auth/handlers/authorize.js";
import { clientRegistrationHandler } from "@modelcontextprotocol/sdk/server/auth/handlers/register.js";
import { revocationHandler } from "@modelcontextprotocol/sdk/server/auth/handlers/revoke.js";
import { tokenHandler } from "@modelcontextprotocol/sdk/server/auth/handlers/token.js";
import type { OAuthServerProvider } from "@modelcontextprotocol/sdk/server/auth/provider.js";
import type { OAuthClientInformationFull as Client } from "@modelcontextprotocol/sdk/shared/auth.js";
import express, { type ErrorRequestHandler } from "express";
import { Seal } from "../team/accounts/seal.ts";
import { hashToken } from "../team/accounts/tokens.ts";
import { isLoopbackHost } from "../domain/server-entry.ts";
import { ConsentRequests } from "../team/consent-requests.ts";
import type { Services } from "./services.ts";

const CLIENT_NAME_MAX_CHARS = 60;
const REDIRECT_URIS_MAX_CHARS = 1000;
const PKCE_CHALLENGE = /^[\w-]{43}$/;

type AuthorizationParts = Pick<Services, "addresses" | "clientGrants" | "store" | "log">;

type Registration = [name: string, redirectUris: string[]];

/** The gateway's authorization server: the MCP SDK's handlers, over Toolyard's grants and consent page. */
export function createAuthorizationServer(
  parts: AuthorizationParts,
): (request: IncomingMessage, response: ServerResponse) => void {
  const { addresses, log } = parts;
  const provider = createProvider(parts);
  // Nothing is stored for a stranger and no token can be guessed, and behind a proxy a limit by address would hit a whole team.
  const rateLimit = false;
  const fail: ErrorRequestHandler = (err: { status?: number }, _request, response, next) => {
    if (response.headersSent) return next(err);
    if (!err.status) log.error({ err }, "An OAuth request failed");
    response.status(err.status ?? 500).json({ error: err.status ? "invalid_request" : "server_error" });
  };
  return (
    express()
      .disable("x-powered-by")
      .get("/.well-known/oauth-authorization-server", (_request, response) => {
        const issuer = addresses.baseUrl;
        response.json({
          issuer,
          authorization_endpoint: `${issuer}/oauth/authorize`,
          token_endpoint: `${issuer}/oauth/token`,
          registration_endpoint: `${issuer}/oauth/register`,
          revocation_endpoint: `${issuer}/oauth/revoke`,
          response_types_supported: ["code"],
          grant_types_supported: ["authorization_code", "refresh_token"],
          code_challenge_methods_supported: ["S256"],
          token_endpoint_auth_methods_supported: ["none"],
          revocation_endpoint_auth_methods_supported: ["none"],
          authorization_response_iss_parameter_supported: true,
        });
      })
      // The answer is the same whether or not a project exists, so it tells a stranger nothing.
      .get(/^\/\.well-known\/oauth-protected-resource(\/.*)?$/, (request, response, next) => {
        const resource = addresses.originAsCalled(request.headers.host) + (request.params[0] ?? "/mcp");
        if (!addresses.gatewayAt(resource)) return next();
        response.json({
          resource,
          resource_name: "Toolyard",
          authorization_servers: [addresses.baseUrl],
          bearer_methods_supported: ["header"],
        });
      })
      .use(
        "/oauth/register",
        clientRegistrationHandler({ clientsStore: provider.clientsStore, clientIdGeneration: false, rateLimit }),
      )
      .use("/oauth/authorize", authorizationHandler({ provider, rateLimit }))
      .use("/oauth/token", tokenHandler({ provider, rateLimit }))
      .use("/oauth/revoke", revocationHandler({ provider, rateLimit }))
      .use((_request, response) => void response.status(404).json({ error: "not_found" }))
      .use(fail)
  );
}

function createProvider(parts: AuthorizationParts): OAuthServerProvider {
  const { addresses, clientGrants, store } = parts;
  const requests = new ConsentRequests(parts);
  // A client's id is its sealed registration, so registering stores nothing and cannot crowd anyone out.
  const registrations = new Seal<Registration>(store.cipher, "client registrations");
  const clientOf = (client_id: string, [client_name, redirect_uris]: Registration): Client => ({
    ...{ client_id, client_name, redirect_uris },
    token_endpoint_auth_method: "none",
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
  });
  const idOf = ({ client_id }: Client): string => hashToken(client_id);
  const issued = <T>(value: T | undefined): T => {
    if (value === undefined)
      throw new InvalidGrantError("That grant is wrong, used, expired or revoked. Sign in again.");
    return value;
  };

  return {
    clientsStore: {
      getClient(id) {
        const registration = registrations.open(id);
        return registration && clientOf(id, registration);
      },
      registerClient({ client_name, redirect_uris }) {
        if (redirect_uris.length === 0 || JSON.stringify(redirect_uris).length > REDIRECT_URIS_MAX_CHARS)
          throw new InvalidClientMetadataError(
            `Give at least one redirect URI, and at most ${REDIRECT_URIS_MAX_CHARS} characters in all.`,
          );
        if (!redirect_uris.every(isSafeRedirect))
          throw new InvalidClientMetadataError(
            "A redirect URI is https, http on loopback or an app's own scheme, with no fragment.",
          );
        const name = client_name?.replace(/\p{C}/gu, "").trim().slice(0, CLIENT_NAME_MAX_CHARS) || "Unnamed client";
        return clientOf(registrations.close([name, redirect_uris]), [name, redirect_uris]);
      },
    },
    async authorize(client, { redirectUri, codeChallenge, state, resource }, response) {
      const request = {
        ...{ redirectUri, codeChallenge, state },
        clientId: idOf(client),
        clientName: client.client_name ?? "",
        resource: resource?.href ?? addresses.gatewayUrl(null),
      };
      const refuse = (error: string, error_description: string): void =>
        response.redirect(requests.answerUrl(request, { error, error_description }));
      if (!addresses.gatewayAt(request.resource))
        return refuse("invalid_target", "The resource is not a gateway URL of this Toolyard.");
      if (!PKCE_CHALLENGE.test(codeChallenge))
        return refuse("invalid_request", "The code challenge is not a SHA-256 hash.");
      response.redirect(requests.pageUrl(request));
    },
    async challengeForAuthorizationCode(client, code) {
      const consent = await clientGrants.consentOf(code);
      return issued(consent?.clientId === idOf(client) ? consent.codeChallenge : undefined);
    },
    async exchangeAuthorizationCode(_client, code, _verifier, redirectUri, resource) {
      const consent = issued(await clientGrants.consentOf(code));
      if (
        (redirectUri ?? consent.redirectUri) !== consent.redirectUri ||
        (resource?.href ?? consent.resource) !== consent.resource
      )
        throw new InvalidGrantError("The redirect URI or the resource is not the one that was authorized.");
      return issued(await clientGrants.redeem(code));
    },
    exchangeRefreshToken: async (client, token, _scopes, resource) =>
      issued(await clientGrants.refresh(token, idOf(client), resource?.href)),
    revokeToken: (client, { token }) => clientGrants.revoke(token, idOf(client)),
    verifyAccessToken: () => Promise.reject(new InvalidTokenError("Access tokens are accepted by the gateway alone.")),
  };
}

/** The consent page sends the browser there, so nothing that a browser would run or open by itself may pass. */
function isSafeRedirect(text: string): boolean {
  const url = URL.parse(text);
  if (!url || text.includes("#") || url.username || url.password) return false;
  if (url.protocol === "http:") return isLoopbackHost(url.hostname);
  return !/^(javascript|vbscript|data|blob|file|filesystem|about|view-source|ftp|wss?):$/.test(url.protocol);
}
