import { ACCESS_TOKEN_PREFIX } from "../team/accounts/client-grants.ts";
import { hashToken, randomToken } from "../team/accounts/tokens.ts";
import { ToolyardError } from "../domain/errors.ts";
import { FOLDER_HEADER } from "../domain/settings.ts";
import type { Caller, Identity } from "../domain/people.ts";
import { OWN_SCOPE, type Scope, slugOf } from "../domain/scope.ts";
import type { Services } from "./services.ts";

type CredentialParts = Pick<Services, "clientGrants" | "keys" | "people" | "scopes" | "catalogs" | "addresses">;

type Header = (name: string) => string | undefined;

/** Checks bearer credentials, and what they reach. */
export class Credentials {
  /** New for each run. It is shared only through a file in the home folder. */
  readonly localToken = randomToken();
  readonly #localHash = hashToken(this.localToken);
  readonly #parts: CredentialParts;

  constructor(parts: CredentialParts) {
    this.#parts = parts;
  }

  /** Undefined when the request has no `Authorization` header. */
  bearer(header: Header): Identity | undefined {
    const authorization = header("authorization");
    if (authorization === undefined) return undefined;
    const token = /^Bearer +(\S+) *$/i.exec(authorization)?.[1] ?? "";
    if (token.startsWith(ACCESS_TOKEN_PREFIX)) {
      const caller = this.#parts.clientGrants.authenticate(token);
      if (!caller) throw new ToolyardError("unauthenticated", "That token has expired or was revoked. Sign in again.");
      return { caller, via: "oauth" };
    }
    const key = this.#parts.keys.authenticate(token);
    if (key) return { caller: key.caller, via: key.kind };
    if (hashToken(token) !== this.#localHash)
      throw new ToolyardError(
        "unauthenticated",
        "That key is wrong or was revoked. Make a new one with: toolyard key create",
      );
    const { owner } = this.#parts.people;
    const folder = header(FOLDER_HEADER);
    return {
      caller: { person: owner, scopeId: owner.id },
      via: "local",
      startedIn: folder && decodeURIComponent(folder),
    };
  }

  /** The caller inside a scope. A key reaches only its own, which `me` stands for. A machine reaches all of its person's. */
  inScope({ caller, via, startedIn }: Identity, slug: string): { caller: Caller; scope: Scope } {
    const { scopes } = this.#parts;
    const isBound = caller.key !== undefined && via !== "machine";
    const keysScope = isBound
      ? caller.projectOnly
        ? scopes.get(caller.scopeId)
        : scopes.own(caller.person)
      : undefined;
    if (isBound && !(keysScope && scopes.roleOf(caller.person, keysScope))) {
      throw new ToolyardError("unauthenticated", "That key's project is gone, or its holder has left it.");
    }
    if (keysScope && slug !== OWN_SCOPE && slug !== slugOf(keysScope)) throw this.#wrongUrl(caller, keysScope);
    const scope = keysScope ?? scopes.resolve(caller.person, slug);
    const folder = caller.folder ?? (scope.settings.folder === undefined ? startedIn : undefined);
    return { scope, caller: { ...caller, scopeId: scope.id, folder } };
  }

  /** For the gateway, which takes no cookie. */
  admit(header: Header, slug: string | undefined, server: string | undefined): Caller {
    const identity = this.bearer(header);
    if (!identity)
      throw new ToolyardError(
        "unauthenticated",
        "Sign in, or send a key as Authorization: Bearer <key>. Make one with: toolyard key create",
      );
    if (identity.via === "oauth") {
      const granted = {
        slug: slugOf(this.#parts.scopes.get(identity.caller.scopeId)) ?? undefined,
        server: identity.caller.server,
      };
      // A 401, so that the client asks for a token for this URL.
      if (granted.slug !== slug || granted.server !== server)
        throw new ToolyardError(
          "unauthenticated",
          "That token was granted for another gateway URL. Sign in to this one.",
        );
    }
    const { caller, scope } = this.inScope(identity, slug ?? OWN_SCOPE);
    if (slugOf(scope) !== (slug ?? null) || (server !== undefined && server !== (caller.server ?? server)))
      throw this.#wrongUrl(caller, scope);
    if (server === undefined) return caller;
    const limited = { ...caller, server };
    // Not a 404: a client would take that for the end of its session.
    if (this.#parts.catalogs.view(limited).servers.length === 0)
      throw new ToolyardError("forbidden", `There is no enabled server called "${server}" here.`);
    return limited;
  }

  #wrongUrl({ server }: Caller, scope: Scope): ToolyardError {
    return new ToolyardError(
      "forbidden",
      `That key is for ${this.#parts.addresses.gatewayUrl(slugOf(scope), server)} only.`,
    );
  }
}
