import { hash } from "node:crypto";
import {
  isStrictScopeSuperset,
  type OAuthClientMetadata,
  registerClient,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import { isLoopbackHost } from "../../domain/server-entry.ts";
import type { Credential, OAuthClient, ServerMetadata } from "./credential.ts";
import { sameIssuer } from "./discovery.ts";
import { oauthClient, secureUrl } from "./requests.ts";
import type { OAuthTarget } from "./target.ts";

export const CALLBACK_PATH = "/api/v1/oauth/callback";
export const CLIENT_DOCUMENT_PATH = "/client-metadata.json";
const PI_DOCUMENTS = "https://pi.dev/oauth";

type ClientDocument = OAuthClientMetadata & { client_id: string };

export interface ClientRequest {
  metadata: ServerMetadata;
  redirectUri: string;
  scope: string | undefined;
  baseUrl: string;
  /** The sign-in that is being replaced. */
  earlier: Credential | undefined;
}

/** Our client metadata document. An authorization server fetches it, so it takes an https address. */
export function clientDocument(baseUrl: string): ClientDocument | undefined {
  const { protocol, hostname } = new URL(baseUrl);
  if (protocol !== "https:" || isLoopbackHost(hostname)) return undefined;
  const described = describeClient(`${baseUrl}${CALLBACK_PATH}`);
  return { client_id: `${baseUrl}${CLIENT_DOCUMENT_PATH}`, client_uri: baseUrl, ...described };
}

export function configuredClient({ entry: { oauth } }: OAuthTarget): OAuthClient | undefined {
  return oauth?.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
}

/** Who to sign in as: the registered client, an earlier registration, our document, or a new registration. */
export async function chooseClient(target: OAuthTarget, request: ClientRequest): Promise<OAuthClient> {
  const { metadata, redirectUri, scope, earlier } = request;
  const { clientName, clientRegistration = "auto", authServerMetadataUrl } = target.entry.oauth ?? {};
  const earlierIssuer = earlier?.discovery?.authorizationServerMetadata.issuer;
  const isSameIssuer = earlierIssuer !== undefined && sameIssuer(earlierIssuer, metadata.issuer);
  const configured = configuredClient(target);
  if (configured) {
    if (!earlierIssuer || isSameIssuer || authServerMetadataUrl || earlier?.clientInformation) return configured;
    throw new ToolyardError(
      "conflict",
      `Its client is registered with ${earlierIssuer}, but it now names ${metadata.issuer}. If that is right, disconnect it first.`,
    );
  }
  const stored = earlier?.clientInformation;
  if (clientRegistration !== "cimd" && stored && isSameIssuer && stillFits(stored, request)) return stored;

  const document = clientDocument(request.baseUrl);
  const listsRedirect = document?.redirect_uris.includes(redirectUri);
  const takesDocuments =
    metadata.client_id_metadata_document_supported && metadata.token_endpoint_auth_methods_supported?.includes("none");
  if (document && listsRedirect && takesDocuments && !clientName && clientRegistration !== "dcr") return document;
  if (clientRegistration === "cimd") {
    const cause = takesDocuments
      ? "Toolyard's client metadata document needs an https TOOLYARD_URL, and no oauth.callbackPort or callbackUrl"
      : "Its authorization server takes no client metadata documents";
    throw new ToolyardError("conflict", `${cause}. Remove oauth.clientRegistration.`);
  }
  if (!metadata.registration_endpoint) {
    throw new ToolyardError(
      "conflict",
      `Its authorization server lets no client register itself. Register one with the redirect URI ${redirectUri}, and set oauth.clientId.`,
    );
  }
  secureUrl(metadata.registration_endpoint, "registration endpoint");
  const methods = metadata.token_endpoint_auth_methods_supported ?? ["none"];
  const method = ["none", "client_secret_basic", "client_secret_post"].find((known) => methods.includes(known));
  return registerClient(metadata.issuer, {
    metadata,
    clientMetadata: { ...describeClient(redirectUri, clientName), token_endpoint_auth_method: method },
    scope,
    fetchFn: oauthClient(target.fetch),
  });
}

/** The client that a sign-in's tokens were issued to. Pi stores none when it used its own metadata document. */
export function clientOf(
  target: OAuthTarget,
  credential: Credential,
  metadata: ServerMetadata,
): OAuthClient | undefined {
  const known = configuredClient(target) ?? credential.clientInformation;
  if (known || !metadata.client_id_metadata_document_supported) return known;
  if (metadata.authorization_response_iss_parameter_supported) return { client_id: `${PI_DOCUMENTS}/client.json` };
  const serverId = hash("sha256", resourceUrlFromServerUrl(target.entry.url).href, "base64url").slice(0, 12);
  return { client_id: `${PI_DOCUMENTS}/${serverId}/client.json` };
}

function describeClient(redirectUri: string, name = "Toolyard"): OAuthClientMetadata {
  return {
    client_name: name,
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
    application_type: isLoopbackHost(new URL(redirectUri).hostname) ? "native" : "web",
  };
}

function stillFits(client: OAuthClient, { redirectUri, scope }: ClientRequest): boolean {
  const hasExpired = client.client_secret_expires_at && client.client_secret_expires_at * 1000 < Date.now();
  const lacksScope = client.scope !== undefined && isStrictScopeSuperset(scope, client.scope);
  return !hasExpired && !lacksScope && client.redirect_uris?.includes(redirectUri) === true;
}
