import { extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import { withCookies } from "../network/cookies.ts";
import type { Challenge } from "./discovery.ts";
import type { Fetch } from "../network/outbound.ts";

const CANCELLED = "notifications/cancelled";

export interface Message {
  id?: unknown;
  method?: string;
  params?: { requestId?: unknown; name?: unknown };
}

export interface Refusal {
  token: string | undefined;
  challenge: Challenge;
  /** The token came from the last refusal of this request. */
  isRetry: boolean;
  message: Message;
}

/** Where one connection's access tokens come from. */
export interface TokenSource {
  current(): Promise<string | undefined>;
  /** Resolves to the token for another try, or rejects with why there is none. */
  refused(refusal: Refusal): Promise<string>;
  /** The server took a request. Reading its message is costly. */
  accepted?(message: () => Message): Promise<void> | undefined;
}

/** Sends a token with each request, and a refused request once more with a new one. */
export function bearerFetch(fetch: Fetch, tokens: TokenSource, onSent?: () => void): Fetch {
  /** For each request under way, the ids that were cancelled since it began. */
  const underWay = new Set<unknown[]>();
  let send = withCookies(fetch);
  let hadToken = false;

  async function exchange(url: string | URL, init: RequestInit | undefined, cancelled: unknown[]): Promise<Response> {
    let token = await tokens.current();
    // A session cookie must not outlast the sign-in that earned it.
    if (hadToken && !token) send = withCookies(fetch);
    for (let isRetry = false; ; isRetry = true) {
      hadToken = token !== undefined;
      init?.signal?.throwIfAborted();
      if (cancelled.length > 0 && cancelled.includes(messageIn(init).id))
        throw new ToolyardError("cancelled", "The call was cancelled.");
      const headers = new Headers(init?.headers);
      if (token) {
        headers.set("authorization", `Bearer ${token}`);
        onSent?.();
      }
      const response = await send(url, { ...init, headers: [...headers] });
      const noting = response.ok && tokens.accepted?.(() => messageIn(init));
      if (noting) await noting;
      if (response.status !== 401 && response.status !== 403) return response;
      const challenge = extractWWWAuthenticateParams(response);
      if (response.status === 403 && challenge.error !== "insufficient_scope") return response;
      await response.body?.cancel();
      token = await tokens.refused({ token, challenge, isRetry, message: messageIn(init) });
    }
  }

  return async (url, init) => {
    // Before 2026-07-28 a cancellation aborts no request, and is only a message of its own.
    if (underWay.size > 0 && typeof init?.body === "string" && init.body.includes(CANCELLED)) {
      const { method, params } = messageIn(init);
      if (method === CANCELLED) for (const cancelled of underWay) cancelled.push(params?.requestId ?? null);
    }
    const cancelled: unknown[] = [];
    underWay.add(cancelled);
    try {
      return await exchange(url, init, cancelled);
    } finally {
      underWay.delete(cancelled);
    }
  };
}

function messageIn(init: RequestInit | undefined): Message {
  return typeof init?.body === "string" ? (JSON.parse(init.body) as Message) : {};
}
