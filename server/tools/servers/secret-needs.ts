import { ToolyardError } from "../../domain/errors.ts";
import type { Caller } from "../../domain/people.ts";
import { addressOf } from "../../domain/scope.ts";
import { maskEntry } from "../../domain/secrets.ts";
import { type ServerEntry, transportOf } from "../../domain/server-entry.ts";
import { destinationOf, secretNamesIn } from "../../team/scopes/secrets.ts";
import { requireServer } from "../../team/scopes/server-editor.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import type { ValueResolver } from "../../upstream/value-resolver.ts";

export type SecretParts = UpstreamParts<"secrets" | "scopes" | "reach" | "values">;

export interface SecretNeeds {
  server: string;
  definedIn: string;
  /** The server's transport fields, masked. */
  destination: ServerEntry;
  destinationId: string;
  enabled: boolean;
  runsHere: boolean;
  secrets: {
    name: string;
    state: ReturnType<ValueResolver["lookUp"]>["state"];
    /** The project has granted a secret of this name, which serves whoever has none of their own. */
    isSharedToo: boolean;
  }[];
}

/** The caller's servers that name secrets, and whether each secret would reach them. */
export function secretNeeds({ reach, values, secrets: stored }: SecretParts, caller: Caller): SecretNeeds[] {
  return reach.serversOf(caller).flatMap((server) => {
    const { name, entry, enabled, runsHere, scope } = server;
    const secrets = secretNamesIn(entry).map((name) => ({
      name,
      state: values.lookUp(caller.person, server, name).state,
      isSharedToo:
        scope.kind === "project" &&
        stored.get(scope.id, name) !== undefined &&
        stored.isGranted(scope.id, scope, server.stored),
    }));
    if (secrets.length === 0) return [];
    const destination = { destinationId: destinationOf(entry), destination: maskEntry(transportOf(entry)) };
    return { server: name, definedIn: addressOf(scope), ...destination, enabled, runsHere, secrets };
  });
}

/** Grants the caller's own secrets, or the project's `shared` ones, to the destination that the caller saw. */
export async function grantSecrets(
  { scopes, secrets }: SecretParts,
  { person, scopeId, key }: Caller,
  name: string,
  { destinationId, shared }: { destinationId: string; shared: boolean },
): Promise<void> {
  const scope = scopes.require(scopeId);
  const server = requireServer(scope, name);
  if (shared && scopes.roleOf(person, scope) !== "manager")
    throw new ToolyardError("forbidden", "Only the project's managers can grant its shared secrets.");
  if (!shared && key)
    throw new ToolyardError("forbidden", "Your own secrets are granted by you, in the browser, and never by a key.");
  if (destinationOf(server.entry) !== destinationId)
    throw new ToolyardError(
      "conflict",
      `"${name}" was changed a moment ago. Look at it again before you grant it anything.`,
    );
  await secrets.grant(shared ? scope.id : person.id, scope, server);
}
