import { computeScopeUnion } from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import type { Changes } from "../../store/changes.ts";
import type { Message, Refusal, TokenSource } from "./bearer-fetch.ts";
import { missingScopes } from "./credential.ts";
import { type Destinations, WITHHELD } from "./destinations.ts";
import type { Challenge } from "./discovery.ts";
import type { Refresher } from "./refresher.ts";
import type { ServerSignIn, ServerSignIns } from "./server-sign-ins.ts";
import { type OAuthTarget, serverSignInId, signInNeeded } from "./target.ts";

const CALL_METHODS = ["tools/call", "resources/read", "prompts/get"];

export interface TokenParts {
  signIns: ServerSignIns;
  refresher: Refresher;
  destinations: Destinations;
  /** The last refusal of each sign-in's server. */
  challenges: Map<string, Challenge>;
  changes: Changes;
}

/** The tokens of a person's sign-in. Where they do not get a request through, it rejects with `sign_in_needed`. */
export function personsTokens(parts: TokenParts, target: OAuthTarget): TokenSource {
  const { signIns, refresher, destinations, challenges } = parts;
  const id = serverSignInId(target);
  // The target is a snapshot, so only a sign-in changes this, and only to true.
  let isAllowed = false;
  let signIn: ServerSignIn = {};

  async function note(change: (now: ServerSignIn) => ServerSignIn | undefined): Promise<void> {
    await signIns.exclusively(target, () => signIns.update(target, change));
  }

  async function stepUp({ scope }: Challenge): Promise<never> {
    const missing = missingScopes(scope, signIn.credential);
    if (scope && missing.length === 0)
      throw new ToolyardError(
        "server_error",
        `Server "${target.name}" asks for the scope ${scope}, which it was given.`,
      );
    await note(({ wantedScope }) => ({ wantedScope: computeScopeUnion(wantedScope, scope) }));
    throw signInNeeded(target, `It asks for more access${scope ? `: ${missing.join(" ")}` : ""}.`);
  }

  async function nextToken({ token, challenge, isRetry }: Refusal): Promise<string> {
    if (!isAllowed) throw signInNeeded(target, (await signIns.get(target)).credential?.tokens && WITHHELD);
    if (isRetry) throw signInNeeded(target, "It refused a token that was just issued.");
    // With no token sent, someone may have signed in while the request was out.
    signIn = await (token ? refresher.replace(target, token, challenge) : signIns.get(target));
    if (!signIn.credential?.tokens) throw signInNeeded(target, signIn.endedBecause);
    return signIn.credential.tokens.access_token;
  }

  /** The next handshake will succeed, so only a record can tell that this server wants a sign-in. */
  async function noteRefusedCall({ message, challenge }: Refusal): Promise<void> {
    const call = callOf(message);
    if (!call) return;
    const needed = { call, scope: challenge.scope, resourceMetadataUrl: challenge.resourceMetadataUrl?.href };
    // A project that is kept from a sign-in says nothing of that sign-in.
    await note((now) =>
      now.needed?.call === call || (!isAllowed && now.credential?.tokens) ? undefined : { needed },
    ).catch(() => {});
  }

  return {
    async current() {
      isAllowed ||= destinations.allows(target);
      signIn = isAllowed ? await refresher.fresh(target, challenges.get(id)) : {};
      return signIn.credential?.tokens?.access_token;
    },

    async refused(refusal) {
      challenges.set(id, refusal.challenge);
      if (isAllowed && refusal.challenge.error === "insufficient_scope") return stepUp(refusal.challenge);
      return nextToken(refusal).catch(async (error: unknown) => {
        if (error instanceof ToolyardError && error.code === "sign_in_needed") await noteRefusedCall(refusal);
        throw error;
      });
    },

    accepted(message) {
      const { needed } = isAllowed ? signIn : signIns.peek(target);
      const call = needed && callOf(message());
      if (!call || (needed.call ?? call) !== call) return undefined;
      // The call has run, and must not fail for want of this note.
      return note(() => ({ needed: undefined })).catch(() => {});
    },
  };
}

/** A server may want a sign-in for one tool and none for the next. */
function callOf({ method = "", params }: Message): string | undefined {
  return CALL_METHODS.includes(method) ? `${method} ${String(params?.name ?? "")}` : undefined;
}
