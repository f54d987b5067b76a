import { randomInt, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type pg from "pg";
import { ToolyardError } from "../domain/errors.ts";
import { REPLICAS_MAX } from "../domain/settings.ts";
import type { Change, Changes } from "./changes.ts";
import { PROCESS_LOCKS } from "./database.ts";
import { explainFailure, unreachable } from "./failures.ts";
import { countReplicas, createPool } from "./postgresql.ts";

const CHANNEL = "toolyard";
const RECONNECT_MS = 200;
const HEARTBEAT_MS = 500;
const HEARTBEAT_MAX_MS = 3000;
/** These are about one process's own connections to servers. */
const LOCAL_TOPICS = new Set<Change["topic"]>(["status", "log"]);

type Notice = { source: string; id: string | null } | { from: string; change: Change };

/** Keeps this process in step with the others on its database, through LISTEN/NOTIFY and advisory locks. */
export class Replicas {
  /** A number that no other live replica has. */
  slot = 0;
  /** The others can tell by this number whether this process is alive. */
  readonly process = randomInt(1, 2 ** 31);
  /** How often it has connected. In between, the others may have taken it for dead. */
  connections = 0;
  /** Why this process may be out of step just now. */
  problem: string | undefined;
  readonly #id = randomUUID();
  readonly #changes: Changes;
  readonly #listening: pg.Pool;
  readonly #locking: pg.Pool;
  /** Notices are acted on in the order of their commits. */
  readonly #inTurn = pLimit(1);
  /** A connection takes one query at a time. */
  readonly #oneQuery = pLimit(1);
  readonly #queued = new Set<string>();
  readonly #closing = new AbortController();
  #following: Promise<void> | undefined;
  #client: pg.PoolClient | undefined;

  private constructor(url: string, changes: Changes) {
    this.#changes = changes;
    this.#listening = createPool(url, 1);
    this.#locking = createPool(url, 20);
  }

  static async join(url: string, changes: Changes): Promise<Replicas> {
    const replicas = new Replicas(url, changes);
    await replicas.#listen().catch(async (error: unknown) => (await replicas.close(), Promise.reject(error)));
    changes.forwardTo((change) => replicas.#broadcast(change));
    replicas.#following = replicas.#stayConnected();
    return replicas;
  }

  /** Resolves when every change that was committed before now has been taken in. */
  async catchUp(): Promise<void> {
    // PostgreSQL delivers waiting notifications before it answers.
    await this.#query({ text: "SELECT" });
    await this.#inTurn(() => {});
  }

  async withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
    const client = await this.#locking.connect().catch((error: unknown) => Promise.reject(unreachable(error)));
    try {
      await client.query("SELECT pg_advisory_lock(hashtextextended($1, 0))", [name]).catch(explainFailure);
      return await work();
    } finally {
      const unlocked = await client.query("SELECT pg_advisory_unlock_all()").catch(() => undefined);
      client.release(!unlocked);
    }
  }

  async othersAreRunning(): Promise<boolean> {
    return (await countReplicas(this.#locking)) > 1;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#following;
    this.#drop();
    await this.#inTurn(() => {});
    await Promise.all([this.#listening.end(), this.#locking.end()]);
  }

  async #listen(): Promise<void> {
    const client = (this.#client = await this.#listening.connect());
    client.on("notification", ({ payload = "" }) => this.#receive(payload));
    // The probes end the connection of a machine that vanished, and with it its locks.
    await this.#query({
      text: `LISTEN ${CHANNEL}; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
        SELECT pg_advisory_lock_shared(${PROCESS_LOCKS}, ${this.process})`,
    });
    this.connections++;
    // The lock goes with the connection, so the slot of a replica that died is free again.
    for (let offset = 0; offset < REPLICAS_MAX; offset++) {
      const slot = (this.slot + offset) % REPLICAS_MAX;
      const result = await this.#query({ text: "SELECT pg_try_advisory_lock(1, $1) AS taken", values: [slot] });
      if (result?.rows[0]?.taken) return void (this.slot = slot);
    }
    throw new ToolyardError("limit_exceeded", `At most ${REPLICAS_MAX} Toolyard processes can share a database.`);
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        if (this.#client) await this.#query({ text: "SELECT" });
        else {
          await this.#listen();
          // Whatever happened meanwhile was not heard.
          await this.#inTurn(() => this.#changes.reloadAll());
          this.problem = undefined;
        }
      } catch (error) {
        this.#lose(error);
      }
      await sleep(this.#client ? HEARTBEAT_MS : RECONNECT_MS, undefined, { signal }).catch(() => {});
    }
  }

  /** On the listening connection, if there is one. The timeout notices a database that has gone silent. */
  #query(query: pg.QueryConfig): Promise<pg.QueryResult | undefined> {
    const client = this.#client;
    return this.#oneQuery(() => client?.query({ ...query, query_timeout: HEARTBEAT_MAX_MS } as pg.QueryConfig));
  }

  #lose(error: unknown): void {
    this.problem = unreachable(error).message;
    this.#drop();
  }

  #drop(): void {
    this.#client?.release(true);
    this.#client = undefined;
  }

  /** A process also reloads what it wrote itself, which repairs a reload that raced with that write. */
  #receive(payload: string): void {
    if (this.#queued.has(payload) || this.#closing.signal.aborted) return;
    this.#queued.add(payload);
    this.#inTurn(async () => {
      this.#queued.delete(payload);
      const notice = JSON.parse(payload) as Notice;
      if ("source" in notice) await this.#changes.reload(notice.source, notice.id ?? undefined);
      else if (notice.from !== this.#id) this.#changes.announceHere(notice.change);
    }).catch((error: unknown) => this.#lose(error));
  }

  /** A replica that misses this reloads everything when it connects again. */
  #broadcast(change: Change): void {
    if (LOCAL_TOPICS.has(change.topic)) return;
    const values = [CHANNEL, JSON.stringify({ from: this.#id, change })];
    this.#query({ text: "SELECT pg_notify($1, $2)", values }).catch(() => {});
  }
}
