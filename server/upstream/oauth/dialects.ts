import { computeScopeUnion } from "@modelcontextprotocol/client";
import { type Discovery, scopeList, type ServerMetadata } from "./credential.ts";

// Where the large providers depart from the specification. Each has many hosts, so its metadata tells which it is.

const OPENID_SCOPES = ["openid", "profile", "email", "offline_access"];
const ENTRA_DEFAULT = "/.default";

/** The endpoint of Entra ID that takes its audience from the scopes. */
function isEntraV2({ authorization_endpoint, token_endpoint }: ServerMetadata): boolean {
  return [authorization_endpoint, token_endpoint].some((url) => url.includes("/oauth2/v2.0/"));
}

function isEntra(metadata: ServerMetadata): boolean {
  return isEntraV2(metadata) || "cloud_instance_name" in metadata;
}

function isGoogle({ authorization_endpoint }: ServerMetadata): boolean {
  return /\/o\/oauth2\/(v2\/)?auth(\?|$)/.test(authorization_endpoint);
}

/** Entra's metadata for several tenants has a placeholder where its issuer names the tenant. */
export function isIssuerOfAnyTenant(metadata: ServerMetadata, advertised: string): boolean {
  const tenants = ["common", "organizations"];
  return isEntra(metadata) && tenants.some((tenant) => metadata.issuer.replace("{tenantid}", tenant) === advertised);
}

/** The `resource` of a request for these scopes. Entra refuses one that is not the API that the scopes name. */
export function resourceFor(discovery: Discovery, scope: string | undefined): string | undefined {
  const resource = discovery.resource ?? discovery.resourceMetadata?.resource;
  if (!resource || !isEntraV2(discovery.authorizationServerMetadata)) return resource;
  const apis = scopeList(scope).flatMap((name) => (name.includes("/") ? [apiOf(name)] : []));
  return apis.every((api) => api === resource) ? resource : undefined;
}

/** The scopes to ask a person for: these, and what brings a refresh token. */
export function scopeToApprove(metadata: ServerMetadata, wanted: string | undefined): string | undefined {
  // Entra takes no other scope of an API beside `.default`, though its tokens list them singly.
  const whole = isEntra(metadata) && scopeList(wanted).find((name) => name.endsWith(ENTRA_DEFAULT));
  const scope = whole
    ? computeScopeUnion(whole, ...scopeList(wanted).filter((name) => OPENID_SCOPES.includes(name)))
    : wanted;
  return scope && metadata.scopes_supported?.includes("offline_access")
    ? computeScopeUnion(scope, "offline_access")
    : scope;
}

/** The scopes for a client that acts as itself. Entra gives it an API's `.default` and nothing else. */
export function scopeForClient(metadata: ServerMetadata, advertised: string | undefined): string | undefined {
  const named = isEntraV2(metadata) && scopeList(advertised).find((name) => name.includes("/"));
  return named ? apiOf(named) + ENTRA_DEFAULT : advertised;
}

export function adaptSignInPage(metadata: ServerMetadata, { searchParams }: URL): void {
  // Entra then asks again for what an admin has granted, and most people may not grant it.
  if (isEntra(metadata)) searchParams.delete("prompt");
  if (!isGoogle(metadata)) return;
  searchParams.set("access_type", "offline");
  // Without it, only a person's very first sign-in brings a refresh token.
  searchParams.set("prompt", "consent");
}

function apiOf(scope: string): string {
  return scope.slice(0, scope.lastIndexOf("/"));
}
