import { computeScopeUnion, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { ToolyardError } from "../model/errors.ts";
import type { Changes } from "../store/changes.ts";
import { missingScopes } from "./credential.ts";
import { type Destinations, WITHHELD } from "./destinations.ts";
import type { Challenge } from "./discovery.ts";
import type { Fetch } from "./outbound.ts";
import type { Refresher } from "./refresher.ts";
import type { SignIn, SignIns } from "./sign-ins.ts";
import { type OAuthTarget, signInId, signInNeeded } from "./target.ts";

const CANCELLED = "notifications/cancelled";

export interface AuthorizedParts {
  signIns: SignIns;
  refresher: Refresher;
  destinations: Destinations;
  /** The last refusal of each sign-in's server. */
  challenges: Map<string, Challenge>;
  changes: Changes;
}

interface Message {
  id?: unknown;
  method?: string;
  params?: { requestId?: unknown };
}

/** Sends a person's token with each request, and a refused request once more with a new one. */
export function authorizedFetch(parts: AuthorizedParts, target: OAuthTarget): Fetch {
  const { signIns, refresher, destinations, challenges, changes } = parts;
  const id = signInId(target);
  /** For each request under way, the ids that were cancelled since it began. */
  const underWay = new Set<unknown[]>();
  // The target is a snapshot, so only a sign-in changes this, and only to true.
  let isAllowed = false;

  async function stepUp({ scope }: Challenge, { credential }: SignIn): Promise<never> {
    const missing = missingScopes(scope, credential);
    if (scope && missing.length === 0)
      throw new ToolyardError(
        "server_error",
        `Server "${target.name}" asks for the scope ${scope}, which it was given.`,
      );
    await signIns.exclusively(target, () =>
      signIns.update(target, ({ wantedScope }) => ({ wantedScope: computeScopeUnion(wantedScope, scope) })),
    );
    changes.announce({ topic: "status", userId: target.person.id });
    throw signInNeeded(target, `It asks for more access${scope ? `: ${missing.join(" ")}` : ""}.`);
  }

  async function exchange(url: string | URL, init: RequestInit | undefined, cancelled: unknown[]): Promise<Response> {
    isAllowed ||= destinations.allows(target);
    let signIn = isAllowed ? await refresher.fresh(target, challenges.get(id)) : {};
    for (let isRetry = false; ; isRetry = true) {
      init?.signal?.throwIfAborted();
      if (cancelled.length > 0 && cancelled.includes(messageIn(init).id))
        throw new ToolyardError("cancelled", "The call was cancelled.");
      const token = signIn.credential?.tokens?.access_token;
      const headers = new Headers(init?.headers);
      if (token) headers.set("authorization", `Bearer ${token}`);
      const response = await target.fetch(url, { ...init, headers: [...headers] });
      if (response.status !== 401 && response.status !== 403) return response;
      const challenge = extractWWWAuthenticateParams(response);
      const wantsScope = challenge.error === "insufficient_scope";
      if (response.status === 403 && !wantsScope) return response;
      await response.body?.cancel();
      challenges.set(id, challenge);
      if (!isAllowed) throw signInNeeded(target, (await signIns.get(target)).credential?.tokens && WITHHELD);
      if (wantsScope) return stepUp(challenge, signIn);
      if (isRetry) throw signInNeeded(target, "It refused a token that was just issued.");
      // With no token sent, someone may have signed in while the request was out.
      signIn = await (token ? refresher.replace(target, token, challenge) : signIns.get(target));
      if (!signIn.credential?.tokens) throw signInNeeded(target, signIn.endedBecause);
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
