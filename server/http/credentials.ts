import { hashToken, randomToken } from "../accounts/tokens.ts";
import { ToolyardError } from "../model/errors.ts";
import { FOLDER_HEADER } from "../model/settings.ts";
import type { Caller } from "../model/people.ts";
import { OWN_SCOPE, type Scope } from "../model/scope.ts";
import type { Services } from "./services.ts";

/** Who sent a request, and how they proved it. `local` is a command run by the owner's system user. */
export interface Identity {
  caller: Caller;
  via: "browser" | "local" | "key";
  /** The browser session. */
  sessionId?: string;
  /** Where a local command was started. */
  startedIn?: string;
}

type Header = (name: string) => string | undefined;

/** Checks bearer credentials, and what they reach. */
export class Credentials {
  /** New for each run. It is shared only through a file in the home folder. */
  readonly localToken = randomToken();
  readonly #localHash = hashToken(this.localToken);
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Undefined when the request has no `Authorization` header. */
  bearer(header: Header): Identity | undefined {
    const authorization = header("authorization");
    if (authorization === undefined) return undefined;
    const token = /^Bearer +(\S+) *$/i.exec(authorization)?.[1] ?? "";
    const caller = this.#services.keys.authenticate(token);
    if (caller) return { caller, via: "key" };
    if (hashToken(token) !== this.#localHash)
      throw new ToolyardError(
        "unauthenticated",
        "That key is wrong or was revoked. Make a new one with: toolyard key create",
      );
    const { owner } = this.#services.people;
    const folder = header(FOLDER_HEADER);
    return {
      caller: { person: owner, scopeId: owner.id },
      via: "local",
      startedIn: folder && decodeURIComponent(folder),
    };
  }

  /** The caller inside a scope. A key reaches only its own, which `me` stands for. */
  inScope({ caller, startedIn }: Identity, slug: string): { caller: Caller; scope: Scope } {
    const { scopes } = this.#services;
    const keysScope = caller.key && (caller.projectOnly ? scopes.get(caller.scopeId) : scopes.own(caller.person));
    if (caller.key && !(keysScope && scopes.roleOf(caller.person, keysScope))) {
      throw new ToolyardError("unauthenticated", "That key's project is gone, or its holder has left it.");
    }
    if (keysScope && slug !== OWN_SCOPE && slug !== keysScope.slug) throw this.#wrongUrl(caller, keysScope);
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
        "Send a key as Authorization: Bearer <key>. Make one with: toolyard key create",
      );
    const { caller, scope } = this.inScope(identity, slug ?? OWN_SCOPE);
    if (scope.slug !== (slug ?? null) || (server !== undefined && server !== (caller.server ?? server)))
      throw this.#wrongUrl(caller, scope);
    if (server === undefined) return caller;
    const limited = { ...caller, server };
    // Not a 404: a client would take that for the end of its session.
    if (this.#services.catalogs.view(limited).servers.length === 0)
      throw new ToolyardError("forbidden", `There is no enabled server called "${server}" here.`);
    return limited;
  }

  #wrongUrl({ server }: Caller, scope: Scope): ToolyardError {
    return new ToolyardError(
      "forbidden",
      `That key is for ${this.#services.addresses.gatewayUrl(scope.slug, server)} only.`,
    );
  }
}
