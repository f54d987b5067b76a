import { destinationOf } from "../../team/scopes/secrets.ts";
import { requireServer } from "../../team/scopes/server-editor.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import type { Store } from "../../store/store.ts";
import type { ServerSignInTarget } from "./target.ts";

export const WITHHELD =
  "Your sign-in was made outside this project, or its connection settings here are not the ones that you signed in with.";

/**
 * A project's server gets a person's sign-in only after they have connected there, and for the transport fields that it
 * had then. Any editor, and any key that manages the project, can give a server the name and URL of a personal one.
 */
export class Destinations {
  readonly #granted: CachedDocuments<string>;

  private constructor(granted: CachedDocuments<string>) {
    this.#granted = granted;
  }

  static async load(store: Store): Promise<Destinations> {
    return new Destinations(await store.cachedDocuments("oauth-destination"));
  }

  allows(target: ServerSignInTarget): boolean {
    return target.scope.kind === "personal" || this.#granted.get(grantId(target)) === destinationNow(target);
  }

  async grant(target: ServerSignInTarget): Promise<void> {
    const { person, scope } = target;
    if (scope.kind === "project")
      await this.#granted.put(grantId(target), destinationNow(target), { userId: person.id, scopeId: scope.id });
  }
}

export function destinationNow({ scope, name }: ServerSignInTarget): string {
  return destinationOf(requireServer(scope, name).entry);
}

function grantId({ person, scope, name }: ServerSignInTarget): string {
  return `${person.id} ${scope.id} ${name}`;
}
