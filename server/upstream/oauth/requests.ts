import { IssuerMismatchError, OAuthError } from "@modelcontextprotocol/client";
import { z } from "zod";
import { attempt, messageOf, ToolyardError } from "../../domain/errors.ts";
import { filterValues } from "../../domain/objects.ts";
import { isSecureUrl } from "../../domain/server-entry.ts";
import { shorten } from "../../domain/text.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { bytesWithin, unreachable } from "../network/download.ts";
import type { Fetch } from "../network/outbound.ts";

/** A refresh holds Pi's lock, which Pi waits 25 s for. */
const REQUEST_MAX_MS = 15_000;
const ANSWER_MAX_BYTES = 1024 * 1024;
const QUOTED_MAX_CHARS = 300;

/** What OAuth's error codes mean to the person who is signing in. */
const REFUSALS = new Map([
  ["access_denied", "Access was not approved on the sign-in page. Connect again to approve it."],
  ["invalid_client", "The provider does not accept the client ID or secret. Check them in the server's settings."],
  ["unauthorized_client", "The provider does not let this client sign in that way. Check its registration there."],
  ["invalid_scope", "The provider does not offer the scope that was asked for. Check it in the server's settings."],
  ["invalid_grant", "The provider no longer accepts this sign-in. Connect again."],
  ["temporarily_unavailable", "The provider is unavailable for now. Try again later."],
]);

/** The client for metadata, registration and tokens. A failure that may pass is a `server_down`. */
export function oauthClient(fetch: Fetch): Fetch {
  return async (url, init) => {
    const { host } = new URL(url);
    try {
      const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MAX_MS) });
      const { status, headers } = response;
      const tooLarge = (): Error => new ToolyardError("server_error", `${host} answered with over 1 MiB.`);
      const text = new TextDecoder().decode(await bytesWithin(response, ANSWER_MAX_BYTES, tooLarge));
      if (init?.method === "POST" && (status >= 500 || status === 408 || status === 429))
        throw new ToolyardError("server_down", `${host} answered with HTTP ${status}.`);
      return new Response(text ? withoutBlanks(text) : null, { status, headers: [...headers] });
    } catch (error) {
      if (error instanceof ToolyardError) throw error;
      if (error instanceof Error && error.name === "TimeoutError")
        throw new ToolyardError("server_down", `${host} did not answer within ${REQUEST_MAX_MS / 1000} s.`);
      throw unreachable(host, error);
    }
  };
}

/** Servers write `null` or `""` for a field that they mean to leave out. */
function withoutBlanks(text: string): string {
  const answer: unknown = attempt(() => JSON.parse(text));
  return isJsonObject(answer) ? JSON.stringify(filterValues(answer, (value) => (value ?? "") !== "")) : text;
}

/** Metadata is not trusted: a `javascript:` or `file:` URL must reach no browser, and no secret travels in the clear. */
export function secureUrl(text: string, what: string): string {
  if (isSecureUrl(text)) return text;
  throw new ToolyardError("server_error", `Its ${what} is not an https URL: ${shorten(text, QUOTED_MAX_CHARS)}`);
}

/** Words whatever the SDK or an authorization server failed with. `lead` is the sentence before the cause. */
export function oauthFailure(lead: string, error: unknown): ToolyardError {
  if (error instanceof ToolyardError) return new ToolyardError(error.code, `${lead} ${error.message}`);
  return new ToolyardError("server_error", `${lead} ${shorten(causeOf(error), QUOTED_MAX_CHARS)}`);
}

function causeOf(error: unknown): string {
  if (error instanceof IssuerMismatchError) return "The answer does not name the authorization server that was asked.";
  if (error instanceof OAuthError) {
    const meaning = REFUSALS.get(error.code) ?? `The provider refused it with the code ${error.code}.`;
    return [error.code, ""].includes(error.message) ? meaning : `${meaning} It said: ${error.message}`;
  }
  // These two would quote the answer, which may hold a token.
  if (error instanceof SyntaxError) return "The authorization server's answer is not JSON.";
  if (error instanceof z.core.$ZodError)
    return `The authorization server's answer has no valid ${error.issues.map(({ path }) => path.join(".") || "object").join(", ")}.`;
  return messageOf(error);
}
