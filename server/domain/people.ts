export const ACCOUNT_ROLES = ["member", "admin", "owner"] as const;
export type AccountRole = (typeof ACCOUNT_ROLES)[number];

/** From the fewest rights to the most. */
export const PROJECT_ROLES = ["viewer", "editor", "manager"] as const;
export type ProjectRole = (typeof PROJECT_ROLES)[number];

export interface Person {
  id: string;
  /** Null for an owner who has only ever signed in from the terminal. */
  email: string | null;
  name: string;
  role: AccountRole;
}

/** Who is calling, and what they reach. */
export interface Caller {
  person: Person;
  scopeId: string;
  /** Absent in the browser and for the local owner. */
  key?: { id: string; label: string; manage: boolean };
  /** A project key leaves the person's own servers out. */
  projectOnly?: boolean;
  /** The one server that the key or the URL is limited to. */
  server?: string;
  /** Where this caller's local servers run. */
  folder?: string;
  /** The root that a client on this machine named. Only some servers take it for their folder. */
  clientFolder?: string;
  /** Where the owner's agent started `toolyard stdio`, and whether that agent tells servers its roots. */
  agent?: { folder: string; hasRoots?: boolean };
  /** The `toolyard stdio` on a member's machine, which runs the project's local servers there. */
  machine?: string;
  /** The live client session, which gets its own process of each local server. */
  session?: string;
  /** The client shows MCP Apps. */
  apps?: boolean;
}

/**
 * Who sent a request, and how they proved it. `local` is a command run by the owner's system user, `machine` one that
 * was signed in with `toolyard login`, and `oauth` a client that signed in to one gateway URL.
 */
export interface Identity {
  caller: Caller;
  via: "browser" | "local" | "key" | "machine" | "oauth";
  /** The browser session. */
  sessionId?: string;
  /** Where a local command was started. */
  startedIn?: string;
}

/** Defining a local server is shell access on the host. */
export function mayRunPrograms(person: Person): boolean {
  return person.role !== "member";
}

export function hasProjectRole(role: ProjectRole | undefined, needed: ProjectRole): boolean {
  return role !== undefined && PROJECT_ROLES.indexOf(role) >= PROJECT_ROLES.indexOf(needed);
}
