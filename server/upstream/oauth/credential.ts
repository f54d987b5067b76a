import type { OAuthTokens } from "@modelcontextprotocol/client";
import { z } from "zod";

const EARLY_MS = 30_000;

const optionalText = z.string().min(1).optional().catch(undefined);
const optionalList = z.array(z.string()).optional().catch(undefined);

/** The SDK's schema for OpenID documents drops the fields on revocation, `iss` and metadata documents. */
export const serverMetadata = z.looseObject({
  issuer: z.string(),
  /** Absent where only clients sign in. */
  authorization_endpoint: z.string().default(""),
  token_endpoint: z.string(),
  response_types_supported: z.array(z.string()).default(["code"]),
  registration_endpoint: optionalText,
  revocation_endpoint: optionalText,
  scopes_supported: optionalList,
  code_challenge_methods_supported: optionalList,
  token_endpoint_auth_methods_supported: optionalList,
  authorization_response_iss_parameter_supported: z.boolean().optional().catch(undefined),
  client_id_metadata_document_supported: z.boolean().optional().catch(undefined),
});

const discovery = z.looseObject({
  authorizationServerUrl: z.string(),
  authorizationServerMetadata: serverMetadata,
  resourceMetadata: z.looseObject({ resource: z.string(), scopes_supported: optionalList }).optional(),
  resourceMetadataUrl: optionalText,
  /** Ours, not Pi's: the `resource` of the sign-in, and the `oauth.authServerMetadataUrl` that it was made with. */
  resource: optionalText,
  configuredUrl: optionalText,
});

const client = z.looseObject({
  client_id: z.string(),
  client_secret: optionalText,
  client_secret_expires_at: z.number().optional().catch(undefined),
  redirect_uris: optionalList,
  scope: optionalText,
});

const tokens = z.object({
  access_token: z.string().min(1),
  token_type: z.string().catch("Bearer"),
  expires_in: z.number().positive().optional().catch(undefined),
  refresh_token: optionalText,
  scope: optionalText,
});

/** A sign-in in the layout of Pi's mcp-auth.json. A part that is malformed counts as absent. */
const credential = z.object({
  discovery: discovery.optional().catch(undefined),
  clientInformation: client.optional().catch(undefined),
  tokens: tokens.optional().catch(undefined),
  tokensExpireAt: z.number().optional().catch(undefined),
});

export type ServerMetadata = z.infer<typeof serverMetadata>;
export type Discovery = z.infer<typeof discovery>;
export type OAuthClient = z.infer<typeof client>;
export type Credential = z.infer<typeof credential>;

export function readCredential(entry: unknown): Credential | undefined {
  return credential.safeParse(entry).data;
}

/** A token response that names no scope granted the one that was asked for. */
export function issuedTokens(
  response: OAuthTokens,
  scope: string | undefined,
): { tokens: z.infer<typeof tokens>; tokensExpireAt?: number } {
  const issued = tokens.parse({ scope, ...response });
  return { tokens: issued, tokensExpireAt: issued.expires_in && Math.floor(Date.now() + issued.expires_in * 1000) };
}

/** Whether the access token is about to expire. */
export function isDue({ tokens, tokensExpireAt = Infinity }: Credential = {}): boolean {
  // A token that lives under a minute would otherwise be renewed for every request.
  return Date.now() >= tokensExpireAt - Math.min(EARLY_MS, ((tokens?.expires_in ?? Infinity) * 1000) / 2);
}

export function secretsOf({ tokens, clientInformation }: Credential = {}): string[] {
  return [tokens?.access_token, tokens?.refresh_token, clientInformation?.client_secret].flatMap((text) => text ?? []);
}

export function scopeList(scope: string | undefined): string[] {
  return scope?.match(/\S+/g) ?? [];
}

/** The scopes in `wanted` that the tokens lack. */
export function missingScopes(wanted: string | undefined, { tokens }: Credential = {}): string[] {
  const granted = new Set(scopeList(tokens?.scope));
  return scopeList(wanted).filter((scope) => !granted.has(scope));
}
