import type { ProjectRole } from "./people.ts";
import type { ServerConfig } from "./server-entry.ts";

export interface StoredServer extends ServerConfig {
  name: string;
  /** Rises with every edit, so that an editor can tell that someone else came first. */
  revision: number;
  /** See `identityOf`. */
  id?: string;
  /** Until its first edit, the identity of the server whose entry a file repeated under this name. */
  copyOf?: string;
}

/** What stays the same through a rename or an absence. A server that was never given an id goes by its name. */
export function identityOf({ id, name }: Pick<StoredServer, "id" | "name">): string {
  return id ?? name;
}

export interface ScopeSettings {
  /** `only` puts the direct tools behind scripts too. */
  mode?: "on" | "only";
  /** Tokens of tool declarations that the codemode tool's description may hold. */
  inlineBudget?: number;
  /** A project's linked folder on the host. */
  folder?: string;
}

/** An edit makes a new object. */
export type Scope = PersonalScope | Project;

/** A person's own servers, under the person's id. */
export interface PersonalScope extends ScopeContent {
  kind: "personal";
}

export interface Project extends ScopeContent {
  kind: "project";
  slug: string;
}

interface ScopeContent {
  id: string;
  name: string;
  settings: ScopeSettings;
  servers: readonly StoredServer[];
  /** By user id. Empty for a person's own scope. */
  members: ReadonlyMap<string, ProjectRole>;
}

/** One line of a scope's history. A side is null where the server did not exist. */
export interface ServerChange {
  id: number;
  server: string;
  identity: string;
  /** The server's name before this change, if that was another. */
  renamedFrom?: string;
  author: string;
  at: Date;
  before: ServerConfig | null;
  after: ServerConfig | null;
}

/** Stands for the caller's own scope in URLs, so no project may take it. */
export const OWN_SCOPE = "me";

/** What names a scope in URLs and folders. */
export function addressOf(scope: Scope): string {
  return scope.kind === "project" ? scope.slug : OWN_SCOPE;
}

export const SLUG_MAX_CHARS = 63;

/** The slug, if the scope is a project. */
export function slugOf(scope: Scope | undefined): string | null {
  return scope?.kind === "project" ? scope.slug : null;
}
