import type { ServerEntry } from "../model/server-entry.ts";
import { destinationOf } from "../scopes/secrets.ts";
import { requireServer } from "../scopes/server-editor.ts";
import type { CachedDocuments } from "../store/documents.ts";
import type { Store } from "../store/store.ts";
import type { SignInTarget } from "./target.ts";

export const WITHHELD = "Its connection settings in this project are not the ones that you signed in with.";

/** A sign-in to a project's server holds for the transport fields that it had then, since others can edit them. */
export class Destinations {
  readonly #granted: CachedDocuments<string>;

  private constructor(granted: CachedDocuments<string>) {
    this.#granted = granted;
  }

  static async load(store: Store): Promise<Destinations> {
    return new Destinations(await store.cachedDocuments("oauth-destination"));
  }

  allows(target: SignInTarget): boolean {
    const { person, scope } = target;
    if (scope.slug === null) return true;
    const granted = this.#granted.get(grantId(target));
    if (granted !== undefined) return granted === destinationNow(target);
    const { headers, oauth } = writtenEntry(target);
    // A sign-in made elsewhere, as in Pi, carries over unless someone else may have added to its name and URL.
    return (!headers && !oauth) || (scope.members.size === 1 && scope.members.has(person.id));
  }

  async grant(target: SignInTarget): Promise<void> {
    const { person, scope } = target;
    if (scope.slug !== null)
      await this.#granted.put(grantId(target), destinationNow(target), { userId: person.id, scopeId: scope.id });
  }
}

export function destinationNow(target: SignInTarget): string {
  return destinationOf(writtenEntry(target));
}

function writtenEntry({ scope, name }: SignInTarget): ServerEntry {
  return requireServer(scope, name).entry;
}

function grantId({ person, scope, name }: SignInTarget): string {
  return `${person.id} ${scope.id} ${name}`;
}
