import { ToolyardError } from "../domain/errors.ts";
import type { Person } from "../domain/people.ts";
import { OWN_SCOPE, type Scope } from "../domain/scope.ts";
import type { Store } from "../store/store.ts";
import type { Consent } from "./accounts/client-grants.ts";
import { Seal } from "./accounts/seal.ts";
import type { Addresses } from "./addresses.ts";
import type { TeamArea } from "./assemble-team.ts";

const REQUEST_MINUTES = 15;

export interface ConsentRequest extends Omit<Consent, "key"> {
  clientName: string;
  state?: string;
}

/** A checked authorization request on its way to the consent page and back. It travels sealed, in the page's URL. */
export class ConsentRequests {
  readonly #addresses: Addresses;
  readonly #seal: Seal<ConsentRequest & { expiresAt: number }>;

  constructor({ addresses, store }: { addresses: Addresses; store: Store }) {
    this.#addresses = addresses;
    this.#seal = new Seal(store.cipher, "consent requests");
  }

  pageUrl(request: ConsentRequest): string {
    const sealed = this.#seal.close({ ...request, expiresAt: Date.now() + REQUEST_MINUTES * 60_000 });
    return `${this.#addresses.baseUrl}/consent?request=${sealed}`;
  }

  open(sealed: string): ConsentRequest {
    const request = this.#seal.open(sealed);
    if (!request || request.expiresAt < Date.now())
      throw new ToolyardError("not_found", "This request has expired. Start the sign-in again from your client.");
    return request;
  }

  answerUrl({ redirectUri, state }: ConsentRequest, answer: Record<string, string>): string {
    const url = new URL(redirectUri);
    for (const [name, value] of Object.entries({ ...answer, state, iss: this.#addresses.baseUrl }))
      if (value !== undefined) url.searchParams.set(name, value);
    return url.href;
  }
}

/** What a person would let a client use, by consenting to that gateway URL. */
export function consentTarget(
  { addresses, scopes, reach }: Pick<TeamArea, "addresses" | "scopes" | "reach">,
  person: Person,
  resource: string,
): { scope: Scope; server?: string; servers: string[] } {
  const { slug, server } = addresses.gatewayAt(resource) ?? {};
  const scope = scopes.resolve(person, slug ?? OWN_SCOPE);
  const servers = reach.serversOf({ person, scopeId: scope.id, projectOnly: scope.kind === "project", server });
  if (server !== undefined && servers.length === 0)
    throw new ToolyardError("not_found", `You have no server called "${server}" there.`);
  return { scope, server, servers: servers.filter(({ enabled }) => enabled).map(({ name }) => name) };
}
