import type { Foundation } from "../store/foundation.ts";
import { AuditLog } from "./accounts/audit-log.ts";
import { ClientGrants } from "./accounts/client-grants.ts";
import { Invitations } from "./accounts/invitations.ts";
import { Keys } from "./accounts/keys.ts";
import { MachineLogins } from "./accounts/machine-logins.ts";
import { Passwords } from "./accounts/passwords.ts";
import { People } from "./accounts/people.ts";
import { Providers } from "./accounts/providers.ts";
import { Sessions } from "./accounts/sessions.ts";
import { Addresses } from "./addresses.ts";
import { Activity } from "./scopes/activity.ts";
import { maskKnownSecrets } from "./scopes/known-secrets.ts";
import { Preferences } from "./scopes/preferences.ts";
import { Reach } from "./scopes/reach.ts";
import { Scopes } from "./scopes/scopes.ts";
import { Secrets } from "./scopes/secrets.ts";

/** Who is calling, and the servers and secrets that they have. */
export interface TeamArea {
  addresses: Addresses;
  people: People;
  keys: Keys;
  sessions: Sessions;
  passwords: Passwords;
  invitations: Invitations;
  providers: Providers;
  machineLogins: MachineLogins;
  clientGrants: ClientGrants;
  audit: AuditLog;
  preferences: Preferences;
  scopes: Scopes;
  secrets: Secrets;
  reach: Reach;
  activity: Activity;
}

export async function assembleTeam({ settings, store, masker, log }: Foundation): Promise<TeamArea> {
  const people = await People.load(store);
  const keys = await Keys.load(store, people, log);
  const scopes = await Scopes.load(store);
  maskKnownSecrets(masker, settings, people, scopes);
  return {
    people,
    keys,
    scopes,
    addresses: await Addresses.load(store, settings),
    sessions: new Sessions(store, people),
    passwords: new Passwords(store, people),
    invitations: new Invitations(store, people),
    providers: await Providers.load(store, people, masker),
    machineLogins: new MachineLogins(store, keys),
    clientGrants: new ClientGrants(store, keys),
    audit: new AuditLog(store, log, masker),
    preferences: await Preferences.load(store),
    secrets: await Secrets.load(store, masker),
    reach: await Reach.load(store, scopes),
    activity: new Activity(store.changes, people, keys, scopes),
  };
}
