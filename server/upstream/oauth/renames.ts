import type { Logger } from "pino";
import type { People } from "../../team/accounts/people.ts";
import { identityOf, type Scope, type StoredServer } from "../../domain/scope.ts";
import { sameServerName, usesOAuth } from "../../domain/server-entry.ts";
import type { Scopes } from "../../team/scopes/scopes.ts";
import type { OAuth } from "./oauth.ts";
import type { ServerSignInTarget } from "./target.ts";

/** A sign-in goes by its server's name, as in Pi, so it is moved along. One that another server also uses stays with that. */
export function moveServerSignInsOnRename(oauth: OAuth, scopes: Scopes, people: People, log: Logger): void {
  scopes.onRename(async (renames) => {
    for (const { scope, before, after } of renames) {
      const { url } = before.entry;
      if (url === undefined || url !== after.entry.url || !usesOAuth(before.entry)) continue;
      const alsoUsesIt = ({ id, servers }: Scope): boolean =>
        servers.some(
          (other) =>
            sameServerName(other.name, before.name) &&
            other.entry.url === url &&
            (id !== scope.id || identityOf(other) !== identityOf(before)),
        );
      for (const person of people.all().filter((each) => scopes.roleOf(each, scope))) {
        if (scopes.allOf(person).some(alsoUsesIt)) continue;
        // With the old entry on both sides, a rename grants no settings that the person did not sign in with.
        const targetOf = ({ name }: StoredServer): ServerSignInTarget => ({
          ...{ person, name, entry: { url } },
          scope: { ...scope, servers: [{ ...before, name }] },
        });
        await oauth
          .move(targetOf(before), targetOf(after))
          .catch((err: unknown) => log.warn({ err }, `A sign-in did not follow "${before.name}" to its new name`));
      }
    }
  });
}
