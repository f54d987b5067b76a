import {
  buildDiscoveryUrls,
  checkResourceAllowed,
  discoverOAuthProtectedResourceMetadata,
  type extractWWWAuthenticateParams,
  type OAuthProtectedResourceMetadata,
  resourceUrlFromServerUrl,
} from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import { type Discovery, type ServerMetadata, serverMetadata } from "./credential.ts";
import { isIssuerOfAnyTenant } from "./dialects.ts";
import type { Fetch } from "../network/outbound.ts";
import { oauthClient, secureUrl } from "./requests.ts";
import type { OAuthTarget } from "./target.ts";

/** What a server said in `WWW-Authenticate`. */
export type Challenge = ReturnType<typeof extractWWWAuthenticateParams>;

/** Finds the authorization server that a remote server names now. */
export async function discover({ entry, fetch }: OAuthTarget, challenge: Challenge | undefined): Promise<Discovery> {
  if (entry.oauth?.tokenUrl) return givenByHand(entry.oauth.tokenUrl, entry.oauth.authorizationUrl);
  const request = oauthClient(fetch);
  const resourceMetadata = await findResourceMetadata(entry.url, challenge?.resourceMetadataUrl, request);
  const ownResource = resourceUrlFromServerUrl(entry.url).href;
  // As in Pi, there is none without metadata: a provider that knows nothing of MCP may refuse one.
  const resource = resourceMetadata?.resource;
  if (resource && !checkResourceAllowed({ requestedResource: ownResource, configuredResource: resource }))
    throw new ToolyardError("server_error", `Its metadata is that of another server, ${resource}.`);
  const configuredUrl = entry.oauth?.authServerMetadataUrl;
  const advertised = resourceMetadata?.authorization_servers?.[0] ?? new URL(entry.url).origin;
  const metadata = configuredUrl
    ? await findServerMetadata([configuredUrl], request)
    : await issuersMetadata(advertised, request);
  return {
    authorizationServerUrl: metadata.issuer,
    authorizationServerMetadata: metadata,
    resourceMetadata,
    resourceMetadataUrl: challenge?.resourceMetadataUrl?.href,
    resource,
    configuredUrl,
  };
}

function givenByHand(token_endpoint: string, authorization_endpoint?: string): Discovery {
  const issuer = new URL(token_endpoint).origin;
  const metadata = serverMetadata.parse({ issuer, authorization_endpoint, token_endpoint });
  return { authorizationServerUrl: issuer, authorizationServerMetadata: metadata };
}

/** The `iss` of an answer, as it is to be checked. Endpoints given by hand tell only the issuer's origin. */
export function issuerIn(
  answer: URLSearchParams,
  { entry }: OAuthTarget,
  { issuer }: ServerMetadata,
): string | undefined {
  const { tokenUrl, authorizationUrl = "" } = entry.oauth ?? {};
  const iss = answer.get("iss") ?? undefined;
  const origin = tokenUrl && URL.parse(iss ?? "")?.origin;
  return origin && [issuer, URL.parse(authorizationUrl)?.origin].includes(origin) ? issuer : iss;
}

/** Servers of 2025-03-26 have none, and are their own authorization server. */
async function findResourceMetadata(
  url: string,
  resourceMetadataUrl: URL | undefined,
  request: Fetch,
): Promise<OAuthProtectedResourceMetadata | undefined> {
  try {
    return await discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, request);
  } catch (error) {
    // A server behind a proxy often names an address that only it can reach.
    if (resourceMetadataUrl) return findResourceMetadata(url, undefined, request);
    if (error instanceof ToolyardError) throw error;
    return undefined;
  }
}

async function issuersMetadata(issuer: string, request: Fetch): Promise<ServerMetadata> {
  const urls = buildDiscoveryUrls(secureUrl(issuer, "authorization server")).map(({ url }) => url.href);
  const metadata = await findServerMetadata(urls, request);
  if (sameIssuer(metadata.issuer, issuer) || isIssuerOfAnyTenant(metadata, issuer)) return metadata;
  throw new ToolyardError(
    "server_error",
    `The metadata of ${issuer} names another issuer, ${metadata.issuer}. If you trust it, set oauth.authServerMetadataUrl.`,
  );
}

async function findServerMetadata(urls: string[], request: Fetch): Promise<ServerMetadata> {
  let failure: unknown;
  for (const url of urls) {
    const response = await request(url, { headers: { accept: "application/json" }, redirect: "follow" });
    if (response.status >= 500)
      failure ??= new ToolyardError("server_down", `${url} answered with HTTP ${response.status}.`);
    // A site may answer every unknown path with its front page.
    const answer: unknown = response.ok ? await response.json().catch(() => undefined) : undefined;
    if (answer === undefined) continue;
    const { data, error } = serverMetadata.safeParse(answer);
    if (data) return data;
    failure ??= error;
  }
  throw (
    failure ??
    new ToolyardError(
      "server_error",
      `There is no OAuth metadata at ${urls.join(" or ")}. Set oauth.authServerMetadataUrl, or give the server an Authorization header.`,
    )
  );
}

/** Exact, but for the slash of an empty path, which Google writes in one place and not in the other. */
export function sameIssuer(a: string, b: string): boolean {
  const plain = (issuer: string): string => issuer.replace(/^(https?:\/\/[^/]+)\/$/, "$1");
  return plain(a) === plain(b);
}
