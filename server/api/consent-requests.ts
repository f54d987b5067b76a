import type { Consent } from "../team/accounts/client-grants.ts";
import { Seal } from "../team/accounts/seal.ts";
import { ToolyardError } from "../domain/errors.ts";
import type { Services } from "./services.ts";

const REQUEST_MINUTES = 15;

export interface ConsentRequest extends Omit<Consent, "key"> {
  clientName: string;
  state?: string;
}

/** A checked authorization request on its way to the consent page and back. It travels sealed, in the page's URL. */
export class ConsentRequests {
  readonly #addresses: Services["addresses"];
  readonly #seal: Seal<ConsentRequest & { expiresAt: number }>;

  constructor({ addresses, store }: Pick<Services, "addresses" | "store">) {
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
