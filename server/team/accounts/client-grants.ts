import type { OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import { createHmac, timingSafeEqual } from "node:crypto";
import { z } from "zod";
import type { Caller } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { anyObject, defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Keys, NewKey } from "./keys.ts";
import { hashToken, randomToken } from "./tokens.ts";

export const ACCESS_TOKEN_PREFIX = "tya_";
const REFRESH_TOKEN_PREFIX = "tyr_";
const ACCESS_TOKEN_SECONDS = 3600;
const CODE_SECONDS = 120;
const UNUSED_CLIENT_GRANT_DAYS = 90;
/** Two processes that refresh at once, or a client that missed the answer, are not taken for a thief. */
export const REFRESH_OVERLAP_MS = 30_000;

/** What a person agreed to, by the hash of its code. `resource` is the gateway URL. */
const CODES = defineKind({
  name: "client-code",
  schema: z.object({
    clientId: z.string(),
    redirectUri: z.string(),
    codeChallenge: z.string(),
    resource: z.string(),
    key: anyObject<NewKey>(),
    /** The key that redeeming it made. */
    keyId: z.string().optional(),
  }),
  owner: "person in a scope",
  keptMs: CODE_SECONDS * 1000,
});

export type Consent = ValueOf<typeof CODES>;

/** By its key's id. */
const CLIENT_GRANTS = defineKind({
  name: "client-grant",
  schema: z.object({
    clientId: z.string(),
    resource: z.string(),
    /** The number of the one refresh token that is current. */
    generation: z.number(),
    rotatedAt: z.number(),
  }),
  owner: "installation",
  keptMs: UNUSED_CLIENT_GRANT_DAYS * 24 * 3_600_000,
});

type ClientGrant = ValueOf<typeof CLIENT_GRANTS>;

/**
 * What OAuth clients hold. Each grant is a key, and its tokens are signed statements that name the key: checking one
 * reads no database, a refresh keeps the key's id, and revoking the key ends them all.
 */
export class ClientGrants {
  readonly #keys: Keys;
  readonly #signingKey: Buffer;
  readonly #codes: Documents<typeof CODES>;
  readonly #clientGrants: Documents<typeof CLIENT_GRANTS>;
  readonly #inTurn: <T>(work: () => Promise<T>) => Promise<T>;

  constructor(store: Store, keys: Keys) {
    this.#keys = keys;
    this.#inTurn = (work) => store.withLock("client grants", work);
    this.#signingKey = store.cipher.keyFor("gateway tokens");
    this.#codes = store.documents(CODES);
    this.#clientGrants = store.documents(CLIENT_GRANTS);
  }

  authenticate(accessToken: string): Caller | undefined {
    const claim = this.#read(ACCESS_TOKEN_PREFIX, accessToken);
    return claim && claim.number * 1000 > Date.now() ? this.#keys.use(claim.keyId) : undefined;
  }

  async createCode(consent: Consent): Promise<string> {
    const code = randomToken();
    await this.#putCode(code, consent);
    return code;
  }

  /** Withdraws what a person has consented to and no client has redeemed yet. */
  async cancelCodes(userId: string): Promise<void> {
    await this.#codes.deleteAll({ userId });
  }

  consentOf(code: string): Promise<Consent | undefined> {
    return this.#codes.get(hashToken(code));
  }

  /** A code that comes a second time was copied, so what it gave the first time is revoked. */
  redeem(code: string): Promise<OAuthTokens | undefined> {
    return this.#inTurn(async () => {
      const consent = await this.#codes.take(hashToken(code));
      if (consent?.keyId) await this.#keys.revoke(consent.keyId);
      if (!consent || consent.keyId) return undefined;
      const { key } = await this.#keys.create({ ...consent.key, kind: "oauth" });
      await this.#putCode(code, { ...consent, keyId: key.id });
      return this.#rotate(key.id, { clientId: consent.clientId, resource: consent.resource, generation: 0 });
    });
  }

  /** A replaced refresh token that comes back later was copied, and ends the grant. */
  refresh(refreshToken: string, clientId: string, resource: string | undefined): Promise<OAuthTokens | undefined> {
    return this.#inTurn(async () => {
      const claim = this.#read(REFRESH_TOKEN_PREFIX, refreshToken);
      const grant = claim && this.#keys.get(claim.keyId) && (await this.#clientGrants.get(claim.keyId));
      if (!claim || grant?.clientId !== clientId || (resource ?? grant.resource) !== grant.resource) return undefined;
      if (claim.number === grant.generation) return this.#rotate(claim.keyId, grant);
      if (claim.number === grant.generation - 1 && Date.now() - grant.rotatedAt < REFRESH_OVERLAP_MS)
        return this.#tokens(claim.keyId, grant.generation);
      await this.#keys.revoke(claim.keyId);
      return undefined;
    });
  }

  async revoke(token: string, clientId: string): Promise<void> {
    const claim = this.#read(REFRESH_TOKEN_PREFIX, token) ?? this.#read(ACCESS_TOKEN_PREFIX, token);
    if (claim && (await this.#clientGrants.get(claim.keyId))?.clientId === clientId)
      await this.#keys.revoke(claim.keyId);
  }

  /** Takes the grants that have expired off the key list. */
  prune(): Promise<void> {
    return this.#inTurn(async () => {
      const alive = new Set(await this.#clientGrants.ids());
      await this.#keys.revokeAll(({ kind, id }) => kind === "oauth" && !alive.has(id));
    });
  }

  #putCode(code: string, consent: Consent): Promise<void> {
    const { userId, scopeId } = consent.key;
    return this.#codes.put(hashToken(code), consent, { userId, scopeId });
  }

  async #rotate(keyId: string, before: Omit<ClientGrant, "rotatedAt">): Promise<OAuthTokens> {
    const grant = { ...before, generation: before.generation + 1, rotatedAt: Date.now() };
    await this.#clientGrants.put(keyId, grant);
    return this.#tokens(keyId, grant.generation);
  }

  #tokens(keyId: string, generation: number): OAuthTokens {
    const signed = (text: string): string => `${text}.${this.#signature(text)}`;
    return {
      access_token: signed(
        `${ACCESS_TOKEN_PREFIX}${keyId}.${Math.floor(Date.now() / 1000) + ACCESS_TOKEN_SECONDS}.${generation}`,
      ),
      token_type: "Bearer",
      expires_in: ACCESS_TOKEN_SECONDS,
      refresh_token: signed(`${REFRESH_TOKEN_PREFIX}${keyId}.${generation}`),
    };
  }

  /** The number is an access token's expiry in seconds, or a refresh token's generation. */
  #read(prefix: string, token: string): { keyId: string; number: number } | undefined {
    if (!token.startsWith(prefix)) return undefined;
    const end = token.lastIndexOf(".");
    const [given, expected] = [Buffer.from(token.slice(end + 1)), Buffer.from(this.#signature(token.slice(0, end)))];
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined;
    const [keyId = "", number] = token.slice(prefix.length).split(".");
    return { keyId, number: Number(number) };
  }

  #signature(text: string): string {
    return createHmac("sha256", this.#signingKey).update(text).digest("base64url");
  }
}
