import type { Logger } from "pino";
import type { Keys } from "../accounts/keys.ts";
import type { People } from "../accounts/people.ts";
import type { Person } from "../model/people.ts";
import type { readOnlyEntry } from "../model/read-only.ts";
import type { Scope } from "../model/scope.ts";
import type { Settings } from "../model/settings.ts";
import type { Scopes } from "../scopes/scopes.ts";
import type { Secrets } from "../scopes/secrets.ts";
import type { ServerEditor } from "../scopes/server-editor.ts";
import type { Store } from "../store/store.ts";

export interface LinksParts {
  settings: Settings;
  store: Store;
  people: People;
  keys: Keys;
  scopes: Scopes;
  secrets: Secrets;
  editor: ServerEditor;
  log: Logger;
  baseUrl(): string;
  isOwnGateway(url: string): boolean;
  /** A server's last known tools.  */
  toolsOf(person: Person, scope: Scope, server: string): Parameters<typeof readOnlyEntry>[1];
}
