import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { People } from "../accounts/people.ts";
import type { Masker } from "../../domain/masker.ts";
import { isPlainWord, secretsInEntry, secretsInText } from "../../domain/secrets.ts";
import type { Settings } from "../../domain/settings.ts";
import type { Scopes } from "./scopes.ts";

/** The owner's servers and workspace inherit these, and a tool may return them. */
function secretsInEnvironment(environment: Settings["environment"]): string[] {
  return Object.entries(environment).flatMap(([name, value]) =>
    // PWD and XAUTHORITY are named like secrets, and so is many a switch, such as GCM_CREDENTIAL_STORE=keychain.
    secretsInText(value, name).filter(
      (secret) =>
        !(isAbsolute(secret) && existsSync(secret)) &&
        (!isPlainWord(secret) || /pass|pw|secret|key$|token$/i.test(name) || secret !== value),
    ),
  );
}

/** Tells the masker of the secrets that are there from the start, before any server has asked for them. */
export function maskKnownSecrets(masker: Masker, settings: Settings, people: People, scopes: Scopes): void {
  masker.of(people.owner.id).add(...secretsInEnvironment(settings.environment));
  for (const scope of [...people.all().map((person) => scopes.own(person)), ...scopes.projects()])
    masker.of(scope.id).add(...scope.servers.flatMap(({ entry }) => secretsInEntry(entry)));
}
