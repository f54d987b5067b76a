import type { ApiCredential } from "../../domain/rest-api.ts";
import type { OAuthSettings } from "../../domain/server-entry.ts";
import { type JsonObject, listOf, objectOf } from "../../domain/tools.ts";
import { escapeValue, variableName } from "../../domain/values.ts";
import { wordsOf } from "./references.ts";

const CHOICES_MAX = 10;

/** The ways in that a document offers, those that its operations ask for first. Secrets are named after `server`. */
export function credentialsOf(schemes: Map<string, JsonObject>, demands: unknown[], server: string): ApiCredential[] {
  // One requirement names all the schemes that a request needs together.
  const requirements = demands.flatMap(listOf).map(objectOf);
  const named = requirements.map((requirement) => JSON.stringify(Object.keys(requirement)));
  const unnamed = [...schemes.keys()].filter((name) => !requirements.some((requirement) => name in requirement));
  const choices = new Set([...named, ...unnamed.map((name) => JSON.stringify([name]))]);
  const credentials = [...choices].flatMap((choice) => {
    const parts = (JSON.parse(choice) as string[]).map((name, _, all) => {
      const scopes = new Set(requirements.flatMap((requirement) => listOf(requirement[name]).map(String)));
      const prefix = all.length > 1 ? `${server}_${name}` : server;
      const secret = (what: string): string => `\${${variableName(`${prefix}_${what}`)}}`;
      return credentialFor(schemes.get(name) ?? {}, [...scopes].join(" "), secret);
    });
    return parts.length > 0 && parts.every((part) => part !== undefined) ? [parts.reduce(together)] : [];
  });
  return [...new Map(credentials.map((each) => [each.label, each])).values()].slice(0, CHOICES_MAX);
}

function credentialFor(scheme: JsonObject, scope: string, secret: (what: string) => string): ApiCredential | undefined {
  const [name, kind] = [wordsOf(scheme.name), wordsOf(scheme.scheme).toLowerCase()];
  const bearer = { label: "Bearer token", headers: { Authorization: `Bearer ${secret("token")}` } };
  const signIn = (label: string, oauth: OAuthSettings): ApiCredential => ({
    label,
    headers: {},
    oauth: { ...oauth, ...(scope && { scope }) },
  });
  if (scheme.type === "apiKey" && name) {
    const label = `API key in the ${scheme.in === "query" ? "query parameter" : String(scheme.in)} ${name}`;
    if (scheme.in === "cookie") return { label, headers: { Cookie: `${escapeValue(name)}=${secret("key")}` } };
    return { label, headers: { [scheme.in === "query" ? `?${name}` : name]: secret("key") } };
  }
  if (scheme.type === "http" && kind === "basic")
    return { label: "User and password", headers: { Authorization: `Basic ${secret("user")}:${secret("password")}` } };
  if (scheme.type === "http") return kind === "bearer" ? bearer : undefined;
  if (scheme.type === "openIdConnect")
    return signIn("Each person signs in", { authServerMetadataUrl: wordsOf(scheme.openIdConnectUrl) });
  if (scheme.type !== "oauth2") return undefined;
  const { authorizationCode, clientCredentials } = objectOf(scheme.flows);
  const { authorizationUrl, tokenUrl } = objectOf(authorizationCode ?? clientCredentials);
  if (authorizationCode)
    return signIn("Each person signs in", { authorizationUrl: wordsOf(authorizationUrl), tokenUrl: wordsOf(tokenUrl) });
  const asClient = { grantType: "client_credentials", tokenUrl: wordsOf(tokenUrl) } as const;
  // The other flows are not ours to run, but a token from one of them works.
  return clientCredentials ? signIn("OAuth client credentials", asClient) : bearer;
}

function together(a: ApiCredential, b: ApiCredential): ApiCredential {
  const cookies = a.headers.Cookie && b.headers.Cookie && { Cookie: `${a.headers.Cookie}; ${b.headers.Cookie}` };
  return { ...a, ...b, label: `${a.label}, and ${b.label}`, headers: { ...a.headers, ...b.headers, ...cookies } };
}
