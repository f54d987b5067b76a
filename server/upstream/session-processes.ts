import { ToolyardError } from "../domain/errors.ts";
import { remembered } from "../domain/objects.ts";
import type { Connection } from "./connection.ts";

/** Time for a client whose stream broke to open another, or to send anything at all. */
const RETURN_WAIT_MS = 30_000;

interface Owner {
  connections: Set<Connection>;
  /** Runs while the client seems to have gone. */
  leaving?: NodeJS.Timeout;
  /** A script that sleeps, or a call that waits for approval, keeps no connection busy. */
  hasRequests?(): boolean;
}

/** Which client session has which local servers to itself, and until when. */
export class SessionProcesses {
  readonly #owners = new Map<string, Owner>();
  /** It outlasts `remove`, so that a retired connection is never taken for a common one. */
  readonly #ownerOf = new WeakMap<Connection, string>();
  readonly #retire: (connection: Connection) => Promise<unknown>;

  constructor(retire: (connection: Connection) => Promise<unknown>) {
    this.#retire = retire;
  }

  hasAny(session: string | undefined): boolean {
    return session !== undefined && this.#owners.has(session);
  }

  /** The client session that has this connection to itself. */
  ownerOf(connection: Connection): string | undefined {
    return this.#ownerOf.get(connection);
  }

  /** Ends the sessions that have left, if one person's connections to a server are at the limit. Throws if that is not enough. */
  makeRoom(server: string, connections: Connection[], max: number): void {
    const owners = connections.flatMap((connection) => (connection.isRunning ? (this.ownerOf(connection) ?? []) : []));
    if (owners.length < max) return;
    const left = owners.filter((owner) => this.hasLeft(owner));
    for (const owner of left) void this.end(owner);
    if (owners.length - left.length < max) return;
    throw new ToolyardError(
      "limit_exceeded",
      `Server "${server}" already runs a process for ${max} of your client sessions, which is the limit. Close one of those clients, turn on "One process for each person" in the server's settings, or have an admin raise the limit under Settings.`,
    );
  }

  add(session: string, connection: Connection): void {
    this.#ownerOf.set(connection, session);
    remembered(this.#owners, session, () => ({ connections: new Set<Connection>() })).connections.add(connection);
  }

  remove(session: string, connection: Connection): void {
    const owner = this.#owners.get(session);
    if (!owner?.connections.delete(connection) || owner.connections.size > 0) return;
    clearTimeout(owner.leaving);
    this.#owners.delete(session);
  }

  /** Resolves when the session's processes are gone. */
  async end(session: string): Promise<void> {
    await Promise.all([...(this.#owners.get(session)?.connections ?? [])].map(this.#retire));
  }

  /** Many clients never say goodbye, and only their stream tells that they have gone. */
  mayHaveLeft(session: string, hasRequests?: () => boolean): void {
    const owner = this.#owners.get(session);
    if (!owner) return;
    owner.hasRequests = hasRequests;
    owner.leaving ??= setTimeout(
      () => (this.hasLeft(session) ? void this.end(session) : owner.leaving?.refresh()),
      RETURN_WAIT_MS,
    ).unref();
  }

  isPresent(session: string): void {
    const owner = this.#owners.get(session);
    if (!owner?.leaving) return;
    clearTimeout(owner.leaving);
    owner.leaving = undefined;
  }

  hasLeft(session: string): boolean {
    const owner = this.#owners.get(session);
    return (
      owner?.leaving !== undefined &&
      !owner.hasRequests?.() &&
      owner.connections.values().every(({ isBusy }) => !isBusy)
    );
  }
}
