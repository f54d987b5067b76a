import { ToolyardError } from "../../domain/errors.ts";
import type { Person } from "../../domain/people.ts";
import type { Scope } from "../../domain/scope.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import type { ReachedServer } from "../../team/scopes/reach.ts";
import type { Fetch } from "../network/outbound.ts";

/** One person's sign-in to one remote server. As in Pi, scopes that give a server the same name and URL share it. */
export interface ServerSignInTarget {
  person: Person;
  /** The scope that defines the server. */
  scope: Scope;
  name: string;
  entry: { url: string };
}

/** A sign-in, with what it takes to make requests for it. */
export interface OAuthTarget extends ServerSignInTarget {
  /** With its references and commands resolved. */
  entry: ServerEntry & { url: string };
  /** Guarded where the trust rules say so. It sends none of the entry's headers. */
  fetch: Fetch;
}

export function signInTarget(person: Person, { scope, name, entry }: ReachedServer): ServerSignInTarget {
  return { person, scope, name, entry: { url: entry.url ?? "" } };
}

export function serverSignInId({ person, name, entry }: ServerSignInTarget): string {
  return `${person.id} ${namespaceOf(name)}|${new URL(entry.url).href}`;
}

export function signInNeeded({ name, scope }: ServerSignInTarget, why?: string): ToolyardError {
  const command = `toolyard mcp login ${name}${scope.kind === "personal" ? "" : ` --project ${scope.slug}`}`;
  return new ToolyardError(
    "sign_in_needed",
    `Server "${name}" needs a sign-in. ${why ? `${why} ` : ""}Press Connect in Toolyard, or run: ${command}`,
  );
}
