import { stat } from "node:fs/promises";
import type { LimitFunction } from "p-limit";
import { messageOf, systemCode } from "../../domain/errors.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import type { TeamParts } from "../../team/assemble-team.ts";
import type { TraceRecord } from "../../traces/open-trace.ts";
import type { Traces } from "../../traces/traces.ts";
import type { Agent } from "../kit/agent.ts";
import type { Machine } from "../kit/machine.ts";
import { LogFolders } from "./log-folders.ts";
import type { LogFile, LogFormat, LoggedWork, Reading } from "../kit/logs/log-format.ts";
import type { LOG_CURSORS } from "./log-kinds.ts";
import { traceOfWork } from "./logged-trace.ts";
import { NativeServers } from "../kit/logs/native-servers.ts";

const SETTLE_MS = 250;
/** For what the watchers miss, such as a network drive or a folder that did not exist yet. */
const LIST_EVERY_MS = 60_000;
const HISTORY_MS = 30 * 24 * 3_600_000;

export interface FollowerParts extends TeamParts<"people" | "scopes" | "masker" | "log"> {
  traces: Traces;
  machine: Machine;
  isOwnGateway(url: string): boolean;
  /** By the agent's id, a space and the file's path. */
  cursors: CachedDocuments<typeof LOG_CURSORS>;
  /** Shared by all agents, so that two never take the same trace id. */
  inTurn: LimitFunction;
  /** Called when `problem` changes. */
  announce(): void;
}

/** Turns one agent's logs into traces as they grow, until it is closed. */
export class LogFollower {
  /** Why something could not be read. */
  problem: string | undefined;
  readonly #agent: Agent;
  readonly #format: LogFormat;
  readonly #parts: FollowerParts;
  readonly #folders = new LogFolders((path) => this.#notice(path));
  readonly #changed = new Set<string>();
  readonly #closing = new AbortController();
  readonly #regularly = setInterval(() => this.#notice(), LIST_EVERY_MS).unref();
  #mustList = false;
  #soon: NodeJS.Timeout | undefined;

  constructor(agent: Agent, format: LogFormat, parts: FollowerParts) {
    this.#agent = agent;
    this.#format = format;
    this.#parts = parts;
    this.#notice();
  }

  close(): Promise<void> {
    this.#closing.abort();
    clearInterval(this.#regularly);
    return this.#parts.inTurn(() => this.#folders.close());
  }

  /** Without a path, every folder is listed again. */
  #notice(log?: string): void {
    if (log) this.#changed.add(log);
    else this.#mustList = true;
    this.#readSoon();
  }

  #readSoon(): void {
    this.#soon ??= setTimeout(() => {
      void this.#parts.inTurn(async () => {
        this.#soon = undefined;
        // While traces cannot be written, the agent's files are the safer place for them to wait.
        if (this.#closing.signal.aborted || this.#parts.traces.health.problem) return;
        await this.#read().catch((error: unknown) => this.#report(error));
      });
    }, SETTLE_MS).unref();
  }

  async #read(): Promise<void> {
    const { cursors, log } = this.#parts;
    const { signal } = this.#closing;
    if (this.#mustList) await this.#list();
    const since = Date.now() - HISTORY_MS;
    const servers = new Map<string, NativeServers>();
    const readingOf = (path: string): Reading => ({
      ...{ since, signal },
      onWork: (work) => this.#import(work, since, servers),
      onLongLine: () => log.warn({ path }, `A line of ${this.#agent.label}'s log was too long to read.`),
    });
    // Sizes first, then the spool: the extension's record of any result within those sizes is there by now.
    const files = await this.#takeChanged();
    const { extension } = this.#format;
    await extension?.drain(readingOf(extension.spool));
    for (const file of files) {
      try {
        signal.throwIfAborted();
        const id = `${this.#agent.id} ${file.path}`;
        const before = cursors.get(id);
        const cursor = await this.#format.read(file, before, readingOf(file.path));
        if (cursor && cursor !== before) await cursors.put(id, cursor);
      } catch (error) {
        signal.throwIfAborted();
        if (systemCode(error) !== "ENOENT") this.#report(error);
      }
    }
  }

  async #list(): Promise<void> {
    const { cursors, announce } = this.#parts;
    this.#mustList = false;
    if (this.problem) announce();
    this.problem = undefined;
    const paths = await this.#folders.list(await this.#format.folders());
    for (const path of paths) this.#changed.add(path);
    const prefix = `${this.#agent.id} `;
    for (const [id] of cursors.entries())
      if (id.startsWith(prefix) && !paths.has(id.slice(prefix.length))) await cursors.delete(id);
    const { extension } = this.#format;
    await extension?.openSpool();
    if (extension) this.#folders.watch(extension.spool, () => this.#readSoon());
  }

  /** The oldest first, so that what a fork copied is counted to the session that did it. */
  async #takeChanged(): Promise<LogFile[]> {
    const paths = [...this.#changed];
    this.#changed.clear();
    const files = [];
    for (const path of paths) {
      const found = await stat(path).catch(() => undefined);
      if (found?.isFile())
        files.push({ path, inode: found.ino, size: found.size, changedAt: found.mtimeMs, madeAt: found.birthtimeMs });
    }
    return files.sort((a, b) => a.madeAt - b.madeAt);
  }

  async #import(
    work: readonly LoggedWork[],
    since: number,
    serversByFolder: Map<string, NativeServers>,
  ): Promise<void> {
    const { people, scopes, traces } = this.#parts;
    const owner = { userId: people.owner.id, scopeId: scopes.own(people.owner).id };
    const records: TraceRecord[] = [];
    // An id from the future would drag the ids of live traces along with it.
    for (const piece of work.filter(({ at }) => at > since && at <= Date.now())) {
      const servers = serversByFolder.get(piece.folder) ?? (await this.#serversIn(piece.folder));
      serversByFolder.set(piece.folder, servers);
      const record = traceOfWork(piece, servers, this.#agent.label, owner);
      if (record) records.push(record);
    }
    if (records.length > 0) await traces.import(records);
  }

  async #serversIn(folder: string): Promise<NativeServers> {
    const { people, scopes, masker, machine, isOwnGateway } = this.#parts;
    const ownNames = [scopes.own(people.owner), ...scopes.projects()].flatMap(({ servers }) =>
      servers.map(({ name }) => name),
    );
    const entries = await this.#format.entries(folder, this.#agent.files(machine));
    const servers = new NativeServers(entries, ownNames, isOwnGateway);
    masker.of(people.owner.id).add(...servers.secrets());
    return servers;
  }

  #report(err: unknown): void {
    if (this.#closing.signal.aborted) return;
    this.problem = messageOf(err);
    this.#parts.log.warn({ err }, `${this.#agent.label}'s logs could not be read.`);
    this.#parts.announce();
  }
}
