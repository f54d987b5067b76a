import type { Foundation } from "../store/foundation.ts";
import { AuditLog } from "./accounts/audit-log.ts";
import { ClientGrants } from "./accounts/client-grants.ts";
import { Invitations } from "./accounts/invitations.ts";
import { Keys } from "./accounts/keys.ts";
import { MachineLogins } from "./accounts/machine-logins.ts";
import { Passwords } from "./accounts/passwords.ts";
import { People } from "./accounts/people.ts";
import { Providers, PROVIDERS } from "./accounts/providers.ts";
import { Sessions } from "./accounts/sessions.ts";
import { Addresses } from "./addresses.ts";
import { Activity } from "./scopes/activity.ts";
import { maskKnownSecrets } from "./scopes/known-secrets.ts";
import { Preferences, PREFERENCES } from "./scopes/preferences.ts";
import { NARROWINGS, Reach } from "./scopes/reach.ts";
import { Scopes } from "./scopes/scopes.ts";
import { Secrets } from "./scopes/secrets.ts";

/** Who is calling, and the servers and secrets that they have. */
export type TeamArea = Awaited<ReturnType<typeof assembleTeam>>;

/** The parts that something in a higher area names, of this area and those below it. */
export type TeamParts<Name extends keyof (Foundation & TeamArea)> = Pick<Foundation & TeamArea, Name>;

export async function assembleTeam({ settings, store, masker, log }: Foundation) {
  const people = await People.load(store);
  const keys = await Keys.load(store, people, log);
  const scopes = new Scopes(store, await store.scopes.load());
  maskKnownSecrets(masker, settings, people, scopes);
  return {
    people,
    keys,
    scopes,
    addresses: await Addresses.load(store, settings),
    sessions: new Sessions(store, people),
    passwords: new Passwords(store, people),
    invitations: new Invitations(store, people),
    providers: new Providers(store, people, masker, await store.cachedDocuments(PROVIDERS)),
    machineLogins: new MachineLogins(store, keys),
    clientGrants: new ClientGrants(store, keys),
    audit: new AuditLog({ store, log, masker }),
    preferences: new Preferences(await store.cachedDocuments(PREFERENCES)),
    secrets: await Secrets.load(store, masker),
    reach: new Reach(store, scopes, await store.cachedDocuments(NARROWINGS)),
    activity: new Activity(store.changes, people, keys, scopes),
  };
}
