import { selectClientAuthMethod } from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import { clientOf } from "./clients.ts";
import type { Credential } from "./credential.ts";
import { issuerOf } from "./refresher.ts";
import { oauthClient, secureUrl } from "./requests.ts";
import type { OAuthTarget } from "./target.ts";

/** Ends a sign-in's tokens at their authorization server (RFC 7009), or rejects with why that was not possible. */
export async function revoke(target: OAuthTarget, credential: Credential): Promise<void> {
  const metadata = (await issuerOf(target, credential)).authorizationServerMetadata;
  const client = clientOf(target, credential, metadata);
  if (!metadata.revocation_endpoint || !client)
    throw new ToolyardError("server_error", "The authorization server offers no way to.");
  const endpoint = secureUrl(metadata.revocation_endpoint, "revocation endpoint");
  const { client_id: id, client_secret: secret = "" } = client;
  const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
  const send = async (kind: "refresh_token" | "access_token"): Promise<number | undefined> => {
    const token = credential.tokens?.[kind];
    if (!token) return undefined;
    const body = new URLSearchParams({ token, token_type_hint: kind });
    const headers: Record<string, string> = {};
    if (method === "client_secret_basic") headers.authorization = `Basic ${btoa(`${id}:${secret}`)}`;
    else body.set("client_id", id);
    if (method === "client_secret_post") body.set("client_secret", secret);
    return (await oauthClient(target.fetch)(endpoint, { method: "POST", headers, body, redirect: "manual" })).status;
  };
  // The refresh token decides: many servers cannot revoke an access token, which soon ends by itself.
  const statuses = [await send("refresh_token"), await send("access_token")];
  const status = statuses[0] ?? statuses[1] ?? 200;
  if (status >= 300) throw new ToolyardError("server_error", `The authorization server answered with HTTP ${status}.`);
}
