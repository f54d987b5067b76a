import type { Logger } from "pino";
import type { People } from "../accounts/people.ts";
import type { Masker } from "../model/masker.ts";
import type { Settings } from "../model/settings.ts";
import type { Scopes } from "../scopes/scopes.ts";
import type { Store } from "../store/store.ts";
import { ToolyardError } from "../model/errors.ts";
import type { Person } from "../model/people.ts";
import type { Scope } from "../model/scope.ts";
import type { ServerEntry } from "../model/server-entry.ts";
import type { Fetch } from "./outbound.ts";

export interface OAuthParts {
  settings: Settings;
  store: Store;
  people: People;
  scopes: Scopes;
  masker: Masker;
  log: Logger;
  baseUrl(): string;
}

/** One person's access to one remote server. */
export interface OAuthTarget {
  person: Person;
  /** The scope that defines the server. */
  scope: Scope;
  name: string;
  /** With its references and commands resolved. */
  entry: ServerEntry & { url: string };
  /** Guarded where the trust rules say so. It sends none of the entry's headers. */
  fetch: Fetch;
}

/** Our sign-in to remote servers. */
export class OAuth {
  readonly parts: OAuthParts;

  private constructor(parts: OAuthParts) {
    this.parts = parts;
  }

  static async load(parts: OAuthParts): Promise<OAuth> {
    return new OAuth(parts);
  }

  /** Waits for any refresh that is under way. */
  async close(): Promise<void> {}

  /** The client for requests to the server itself. It rejects with `sign_in_needed` when the server wants a sign-in. */
  authorized({ name, fetch }: OAuthTarget): Fetch {
    return async (url, init) => {
      const response = await fetch(url, init);
      if (response.status !== 401) return response;
      await response.body?.cancel();
      throw new ToolyardError("sign_in_needed", `Server "${name}" needs a sign-in.`);
    };
  }
}
