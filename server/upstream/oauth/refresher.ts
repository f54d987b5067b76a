import { OAuthError, refreshAuthorization } from "@modelcontextprotocol/client";
import { ToolyardError } from "../../domain/errors.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import { clientOf, configuredClient } from "./clients.ts";
import { type Credential, type Discovery, isDue, issuedTokens } from "./credential.ts";
import { resourceFor } from "./dialects.ts";
import { type Challenge, discover } from "./discovery.ts";
import { oauthClient, oauthFailure } from "./requests.ts";
import type { ServerSignIn, ServerSignIns } from "./server-sign-ins.ts";
import { type OAuthTarget, serverSignInId, signInNeeded } from "./target.ts";

/** After a failure, requests go out with the old token for this long before another early refresh holds them up. */
const EARLY_PAUSE_MS = 5000;
const PASSING_ERRORS = new Set(["server_error", "temporarily_unavailable", "too_many_requests", "slow_down"]);
const CLIENT_ERRORS = new Set(["invalid_client", "unauthorized_client"]);

/** Renews access tokens. A rotating refresh token works once, so each is spent by one request and its successor saved at once. */
export class Refresher {
  readonly #signIns: ServerSignIns;
  readonly #parts: TeamParts<"store" | "masker">;
  /** By sign-in and the access token being replaced. */
  readonly #running = new Map<string, Promise<ServerSignIn>>();
  readonly #pausedUntil = new Map<string, number>();

  constructor(signIns: ServerSignIns, parts: TeamParts<"store" | "masker">) {
    this.#signIns = signIns;
    this.#parts = parts;
  }

  /** The sign-in, refreshed first if it is about to expire. When that fails the old token may still be taken. */
  async fresh(target: OAuthTarget, challenge: Challenge | undefined): Promise<ServerSignIn> {
    const signIn = await this.#signIns.get(target);
    const tokens = signIn.credential?.tokens;
    if (!tokens?.refresh_token || !isDue(signIn.credential)) return signIn;
    const id = serverSignInId(target);
    if (Date.now() < (this.#pausedUntil.get(id) ?? 0)) return signIn;
    return this.replace(target, tokens.access_token, challenge).catch(() => {
      this.#pausedUntil.set(id, Date.now() + EARLY_PAUSE_MS);
      return signIn;
    });
  }

  /** Resolves to the sign-in with another access token, or with none. Rejects when nothing is lost by trying again. */
  replace(target: OAuthTarget, accessToken: string, challenge: Challenge | undefined): Promise<ServerSignIn> {
    const id = `${serverSignInId(target)} ${accessToken}`;
    const running =
      this.#running.get(id) ??
      this.#signIns
        .exclusively(target, () => this.#refresh(target, accessToken, challenge))
        .finally(() => this.#running.delete(id));
    this.#running.set(id, running);
    return running;
  }

  async #refresh(target: OAuthTarget, accessToken: string, challenge: Challenge | undefined): Promise<ServerSignIn> {
    const signIn = await this.#signIns.reread(target);
    const { credential } = signIn;
    if (credential?.tokens?.access_token !== accessToken) return signIn;
    const changed = await this.#renewed(target, credential, challenge).catch((error: unknown) =>
      this.#refused(target, credential, error),
    );
    // Pi signs in and out without the refresh lock, and then its word stands.
    const saved = await this.#signIns.update(
      target,
      (now) => (now.credential?.tokens?.access_token === accessToken ? changed : undefined),
      { isIrreversible: true },
    );
    this.#parts.store.changes.announce({ topic: "status", userId: target.person.id });
    return saved;
  }

  async #renewed(target: OAuthTarget, credential: Credential, challenge: Challenge | undefined): Promise<ServerSignIn> {
    const { refresh_token: refreshToken, scope } = credential.tokens ?? {};
    // Such a token may have been written by hand, and one 401 is no reason to destroy it.
    if (!refreshToken) throw signInNeeded(target, "It refused the last one, which cannot be renewed.");
    const discovery = await issuerOf(target, credential, challenge);
    const metadata = discovery.authorizationServerMetadata;
    const clientInformation = clientOf(target, credential, metadata);
    if (!clientInformation) throw signInNeeded(target, "The last one does not say which client it was made with.");
    const response = await refreshAuthorization(metadata.issuer, {
      metadata,
      clientInformation,
      refreshToken,
      resource: resourceFor(discovery, scope),
      fetchFn: oauthClient(target.fetch),
    });
    return { credential: { ...credential, discovery, ...issuedTokens(response, scope) } };
  }

  #refused(target: OAuthTarget, credential: Credential, error: unknown): ServerSignIn {
    if (error instanceof ToolyardError && error.code === "sign_in_needed") throw error;
    const code = error instanceof OAuthError ? error.code : undefined;
    const isClientError = code !== undefined && CLIENT_ERRORS.has(code);
    // A mistyped client secret is mended in the settings, and the tokens then work again.
    if (code === undefined || PASSING_ERRORS.has(code) || (isClientError && configuredClient(target)))
      throw oauthFailure(`The sign-in to "${target.name}" is kept, but could not be renewed just now.`, error);
    const clientInformation = isClientError ? undefined : credential.clientInformation;
    const { message } = oauthFailure("The last one could not be renewed.", error);
    return {
      credential: { discovery: credential.discovery, clientInformation },
      needed: {},
      endedBecause: this.#parts.masker.mask(message.replace(/\.?$/, ".")),
    };
  }
}

/** A refresh token goes back to where it came from, whichever authorization server is named today. */
export async function issuerOf(target: OAuthTarget, credential: Credential, challenge?: Challenge): Promise<Discovery> {
  const { discovery } = credential;
  const configuredUrl = target.entry.oauth?.authServerMetadataUrl;
  // With that setting Pi neither uses nor updates what the entry says. Only a person's own setting is believed.
  const isOutdated = configuredUrl && configuredUrl !== discovery?.configuredUrl && target.scope.kind === "personal";
  return discovery && !isOutdated ? discovery : discover(target, challenge);
}
