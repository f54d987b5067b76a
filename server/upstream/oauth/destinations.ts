import { z } from "zod";
import { destinationOf } from "../../team/scopes/secrets.ts";
import { requireServer } from "../../team/scopes/server-editor.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import type { ServerSignInTarget } from "./target.ts";

export const WITHHELD =
  "Your sign-in was made outside this project, or its connection settings here are not the ones that you signed in with.";

export const SIGN_IN_DESTINATIONS = defineKind({
  name: "oauth-destination",
  schema: z.string(),
  owner: "person in a scope",
});

/**
 * A project's server gets a person's sign-in only after they have connected there, and for the transport fields that it
 * had then. Any editor, and any key that manages the project, can give a server the name and URL of a personal one.
 */
export class Destinations {
  readonly #allowed: CachedDocuments<typeof SIGN_IN_DESTINATIONS>;

  constructor(allowed: CachedDocuments<typeof SIGN_IN_DESTINATIONS>) {
    this.#allowed = allowed;
  }

  allows(target: ServerSignInTarget): boolean {
    return target.scope.kind === "personal" || this.#allowed.get(idOf(target)) === destinationNow(target);
  }

  async allow(target: ServerSignInTarget): Promise<void> {
    const { person, scope } = target;
    if (scope.kind === "project")
      await this.#allowed.put(idOf(target), destinationNow(target), { userId: person.id, scopeId: scope.id });
  }
}

export function destinationNow({ scope, name }: ServerSignInTarget): string {
  return destinationOf(requireServer(scope, name).entry);
}

function idOf({ person, scope, name }: ServerSignInTarget): string {
  return `${person.id} ${scope.id} ${name}`;
}
