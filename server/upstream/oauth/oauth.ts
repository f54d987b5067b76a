import type { ToolyardError } from "../../domain/errors.ts";
import { usesClientCredentials, usesOAuth } from "../../domain/server-entry.ts";
import { Attempts, type Started } from "./attempts.ts";
import { bearerFetch } from "./bearer-fetch.ts";
import { CLIENT_ISSUERS, type ClientTokenParts, clientTokens } from "./client-tokens.ts";
import { withCookies } from "../network/cookies.ts";
import { missingScopes, scopeList } from "./credential.ts";
import { Destinations, SIGN_IN_DESTINATIONS, WITHHELD } from "./destinations.ts";
import type { Fetch } from "../network/outbound.ts";
import { personsTokens } from "./persons-tokens.ts";
import { Refresher } from "./refresher.ts";
import { oauthFailure } from "./requests.ts";
import { revoke } from "./revocation.ts";
import { type FlowParts, ServerSignInFlow } from "./server-sign-in-flow.ts";
import {
  neededWithout,
  NO_SERVER_SIGN_IN,
  SERVER_SIGN_INS,
  ServerSignIns,
  type ServerSignInsParts,
} from "./server-sign-ins.ts";
import { type OAuthTarget, serverSignInId, signInNeeded, type ServerSignInTarget } from "./target.ts";

type OAuthParts = ServerSignInsParts & Pick<FlowParts, "baseUrl">;

/** A sign-in as its holder is shown it. It holds no token. */
export interface ServerSignInStatus {
  signedIn: boolean;
  scopes: string[];
  /** What the server has asked for since, which takes another sign-in. */
  missingScopes: string[];
  /** When the access token ends, in epoch milliseconds. */
  expiresAt?: number;
  /** There is a refresh token. */
  renews: boolean;
  issuer?: string;
  /** An attempt that has not been approved yet. */
  waiting?: Started;
  /** Why the last attempt failed, or the last sign-in ended. */
  problem?: string;
  /** Why Pi's mcp-auth.json does not have the owner's sign-in. */
  fileProblem?: string;
}

/** Our sign-in to remote servers. */
export class OAuth {
  readonly flow: ServerSignInFlow;
  readonly #parts: FlowParts & ClientTokenParts;

  private constructor({ store, masker, baseUrl }: OAuthParts, signIns: ServerSignIns, destinations: Destinations) {
    const { changes } = store;
    const attempts = new Attempts(store);
    const refresher = new Refresher(signIns, { store, masker });
    const issuers = store.documents(CLIENT_ISSUERS);
    this.#parts = {
      ...{ signIns, refresher, destinations, challenges: new Map() },
      ...{ changes, attempts, issuers, masker, baseUrl },
    };
    this.flow = new ServerSignInFlow(this.#parts);
  }

  static async load(parts: OAuthParts): Promise<OAuth> {
    const destinations = new Destinations(await parts.store.cachedDocuments(SIGN_IN_DESTINATIONS));
    return new OAuth(parts, new ServerSignIns(parts, await parts.store.cachedDocuments(SERVER_SIGN_INS)), destinations);
  }

  /** Waits for any refresh that is under way. */
  async close(): Promise<void> {
    await Promise.all([this.#parts.attempts.close(), this.#parts.signIns.close()]);
  }

  /** One connection's client, with its own cookies. It rejects with `sign_in_needed` when the server wants a sign-in. */
  connectionClient(target: OAuthTarget, onClientToken: (token: string) => void, onTokenSent?: () => void): Fetch {
    if (usesClientCredentials(target.entry))
      return bearerFetch(target.fetch, clientTokens(this.#parts, target, onClientToken), onTokenSent);
    if (usesOAuth(target.entry)) return bearerFetch(target.fetch, personsTokens(this.#parts, target), onTokenSent);
    return withCookies(target.fetch);
  }

  /** Why calls will be refused, whatever the state of a connection. It reads nothing but memory. */
  knownRefusal(target: ServerSignInTarget): ToolyardError | undefined {
    const { signIns, destinations } = this.#parts;
    const { credential, needed, endedBecause } = signIns.peek(target);
    if (credential?.tokens && !destinations.allows(target)) return signInNeeded(target, WITHHELD);
    return needed && signInNeeded(target, endedBecause);
  }

  /** For a machine that must not hold the refresh token. Undefined when the person is not signed in. */
  async accessToken(target: OAuthTarget): Promise<{ token: string; expiresAt?: number; scope?: string } | undefined> {
    const { refresher, destinations, challenges } = this.#parts;
    if (!destinations.allows(target)) return undefined;
    const { credential } = await refresher.fresh(target, challenges.get(serverSignInId(target)));
    const { tokens, tokensExpireAt: expiresAt } = credential ?? {};
    if (!tokens || (expiresAt ?? Infinity) <= Date.now()) return undefined;
    return { token: tokens.access_token, expiresAt, scope: tokens.scope };
  }

  /** True while the project's server is kept from a sign-in that the person has, or may make in one of `others`. */
  async isWithheld(target: ServerSignInTarget, others: readonly ServerSignInTarget[]): Promise<boolean> {
    const { signIns, destinations } = this.#parts;
    if (destinations.allows(target)) return false;
    if (others.some((other) => serverSignInId(other) === serverSignInId(target))) return true;
    return (await signIns.get(target)).credential?.tokens !== undefined;
  }

  /** Makes no request. */
  async status(target: ServerSignInTarget): Promise<ServerSignInStatus> {
    const { signIns, destinations, attempts } = this.#parts;
    // In this order, an attempt that is over is seen with its tokens.
    const { waiting, problem } = await attempts.statusOf(serverSignInId(target));
    const { credential, wantedScope, endedBecause } = await signIns.get(target);
    const isWithheld = credential?.tokens !== undefined && !destinations.allows(target);
    const { tokens, tokensExpireAt, discovery } = credential?.tokens && !isWithheld ? credential : {};
    return {
      signedIn: tokens !== undefined,
      scopes: scopeList(tokens?.scope),
      missingScopes: tokens ? missingScopes(wantedScope, credential) : [],
      expiresAt: tokensExpireAt,
      renews: tokens?.refresh_token !== undefined,
      issuer: discovery?.authorizationServerMetadata.issuer,
      waiting,
      problem: problem ?? (isWithheld ? WITHHELD : endedBecause),
      fileProblem: signIns.fileProblem(target),
    };
  }

  /** Hands a sign-in to its server's new name, unless that has one. It is never in both, since a refresh token has one home. */
  async move(from: ServerSignInTarget, to: ServerSignInTarget): Promise<void> {
    const { signIns, destinations } = this.#parts;
    if (!destinations.allows(from) || !(await signIns.get(from)).credential) return;
    if (serverSignInId(from) !== serverSignInId(to)) {
      if ((await signIns.get(to)).credential?.tokens) return;
      await signIns.exclusively(from, async () => {
        const { credential, wantedScope } = await signIns.reread(from);
        await signIns.update(from, () => ({ credential: undefined, wantedScope: undefined }));
        await signIns.update(to, () => ({ credential, wantedScope, endedBecause: undefined }), {
          isIrreversible: true,
        });
      });
    }
    await destinations.allow(to);
  }

  /** Forgets a sign-in, then revokes it. `resolve` may fail, on a missing secret say, and it is forgotten all the same. */
  async signOut(
    target: ServerSignInTarget,
    resolve: () => Promise<OAuthTarget>,
  ): Promise<{ wasSignedIn: boolean; problem?: string }> {
    const { signIns, destinations, masker } = this.#parts;
    await this.flow.cancel(target);
    const { credential } = await signIns.exclusively(target, async () => {
      const before = await signIns.reread(target);
      await signIns.update(target, (now) => ({
        ...NO_SERVER_SIGN_IN,
        needed: now.credential?.tokens && neededWithout(now),
      }));
      return before;
    });
    if (!credential?.tokens) return { wasSignedIn: false };
    try {
      const resolved = await resolve();
      // Settings that someone else wrote must not say where the tokens go.
      const oauth = {
        ...resolved.entry.oauth,
        ...(!destinations.allows(target) && { authServerMetadataUrl: undefined }),
      };
      await revoke({ ...resolved, entry: { ...resolved.entry, oauth } }, credential);
      return { wasSignedIn: true };
    } catch (error) {
      return {
        wasSignedIn: true,
        problem: masker.mask(oauthFailure("Its tokens could not be revoked.", error).message),
      };
    }
  }
}
