import { stat } from "node:fs/promises";
import pLimit from "p-limit";
import type { Logger } from "pino";
import { z } from "zod";
import type { People } from "../../../team/accounts/people.ts";
import type { PiRun } from "./pi-session.ts";
import { messageOf, systemCode, ToolyardError } from "../../../domain/errors.ts";
import type { Settings } from "../../../domain/settings.ts";
import type { Scopes } from "../../../team/scopes/scopes.ts";
import type { CachedDocuments, Documents } from "../../../store/documents.ts";
import { defineKind } from "../../../store/kind.ts";
import type { Store } from "../../../store/store.ts";
import type { TraceRecord } from "../../../traces/open-trace.ts";
import type { Traces } from "../../../traces/traces.ts";
import { type ExtensionState, PiExtension } from "./pi-extension.ts";
import { PiServers } from "./pi-servers.ts";
import { traceOfRun } from "./run-trace.ts";
import { SessionFolders } from "./session-folders.ts";
import { CURSORS, readSession, type SessionFile } from "./session-reader.ts";

const SETTLE_MS = 250;
/** For what the watchers miss, such as a network drive or a folder that did not exist yet. */
const LIST_EVERY_MS = 60_000;
const HISTORY_MS = 30 * 24 * 3_600_000;

const SWITCH = defineKind({
  name: "pi-traces",
  schema: z.boolean(),
  version: 1,
  owner: "installation",
  topic: null,
  isDisposable: true,
});

export interface PiTracesParts {
  settings: Settings;
  store: Store;
  people: People;
  scopes: Scopes;
  traces: Traces;
  log: Logger;
  baseUrl(): string;
}

export interface PiTracesStatus {
  enabled: boolean;
  extension: ExtensionState;
  extensionPath: string;
  /** Why something could not be read. */
  problem?: string;
}

/** Turns the scripts and MCP calls that Pi ran by itself into traces. */
export class PiTraces {
  readonly #parts: PiTracesParts;
  readonly #switch: Documents<typeof SWITCH>;
  readonly #cursors: CachedDocuments<typeof CURSORS>;
  readonly #extension: PiExtension;
  readonly #folders: SessionFolders;
  readonly #inTurn = pLimit(1);
  readonly #changed = new Set<string>();
  #enabled: boolean;
  /** Present while Pi is being followed. */
  #following: AbortController | undefined;
  #mustList = false;
  #problem: string | undefined;
  #soon: NodeJS.Timeout | undefined;
  #regularly: NodeJS.Timeout | undefined;

  private constructor(
    parts: PiTracesParts,
    stored: Documents<typeof SWITCH>,
    cursors: CachedDocuments<typeof CURSORS>,
    enabled: boolean,
  ) {
    this.#parts = parts;
    this.#switch = stored;
    this.#cursors = cursors;
    this.#enabled = enabled;
    this.#extension = new PiExtension(parts.settings.agentDir);
    this.#folders = new SessionFolders(parts.settings, (path) => this.#notice(path));
  }

  static async load(parts: PiTracesParts): Promise<PiTraces> {
    const stored = parts.store.documents(SWITCH);
    const cursors = await parts.store.cachedDocuments(CURSORS);
    return new PiTraces(parts, stored, cursors, (await stored.get("enabled")) ?? false);
  }

  start(): void {
    if (!this.#enabled || this.#following) return;
    this.#following = new AbortController();
    this.#regularly = setInterval(() => this.#notice(), LIST_EVERY_MS).unref();
    this.#notice();
  }

  async status(): Promise<PiTracesStatus> {
    const extension = await this.#extension.state();
    return { enabled: this.#enabled, extension, extensionPath: this.#extension.path, problem: this.#problem };
  }

  async change({ enabled, extension }: { enabled?: boolean; extension?: boolean }): Promise<void> {
    try {
      if (extension !== undefined) await (extension ? this.#extension.install() : this.#extension.remove());
      if (enabled) await this.#extension.openSpool();
    } catch (cause) {
      throw new ToolyardError("conflict", `Pi's agent folder could not be changed: ${messageOf(cause)}`, { cause });
    }
    if (enabled !== undefined) {
      await this.#switch.put("enabled", (this.#enabled = enabled));
      if (enabled) this.start();
      else await Promise.all([this.close(), this.#inTurn(() => this.#extension.removeSpool())]);
    }
    this.#announce();
  }

  close(): Promise<void> {
    this.#following?.abort();
    this.#following = undefined;
    clearInterval(this.#regularly);
    return this.#inTurn(() => this.#folders.close());
  }

  /** Without a path, every folder is listed again. */
  #notice(sessionFile?: string): void {
    if (sessionFile) this.#changed.add(sessionFile);
    else this.#mustList = true;
    this.#readSoon();
  }

  #readSoon(): void {
    this.#soon ??= setTimeout(() => {
      void this.#inTurn(async () => {
        this.#soon = undefined;
        // While traces cannot be written, Pi's files are the safer place for them to wait.
        const signal = this.#parts.traces.health.problem ? undefined : this.#following?.signal;
        if (signal) await this.#read(signal).catch((error: unknown) => this.#report(error, signal));
      });
    }, SETTLE_MS).unref();
  }

  async #read(signal: AbortSignal): Promise<void> {
    if (this.#mustList) await this.#list();
    const paths = [...this.#changed];
    this.#changed.clear();
    // Sizes first, then the spool: the extension's record of any result within those sizes is there by now.
    const files = await this.#grown(paths);
    await this.#extension.drain((run) => this.#import([run]), signal);
    for (const file of files) {
      try {
        const cursor = await readSession(file, this.#cursors.get(file.path), {
          signal,
          onRuns: (runs) => this.#import(runs),
          onLongLine: () => this.#parts.log.warn({ path: file.path }, "A line of a Pi session was too long to read."),
        });
        await this.#cursors.put(file.path, cursor);
      } catch (error) {
        signal.throwIfAborted();
        if (systemCode(error) !== "ENOENT") this.#report(error, signal);
      }
    }
  }

  async #list(): Promise<void> {
    this.#mustList = false;
    if (this.#problem) this.#announce();
    this.#problem = undefined;
    const paths = new Set(await this.#folders.list());
    for (const path of paths) this.#changed.add(path);
    for (const [path] of this.#cursors.entries()) if (!paths.has(path)) await this.#cursors.delete(path);
    await this.#extension.openSpool();
    this.#folders.watch(this.#extension.spool, () => this.#readSoon());
  }

  async #grown(paths: readonly string[]): Promise<SessionFile[]> {
    const files: SessionFile[] = [];
    for (const path of paths) {
      const found = await stat(path).catch(() => undefined);
      if (!found?.isFile() || found.mtimeMs < Date.now() - HISTORY_MS) continue;
      const cursor = this.#cursors.get(path);
      if (cursor?.size !== found.size || cursor.inode !== found.ino)
        files.push({ path, inode: found.ino, size: found.size });
    }
    return files;
  }

  async #import(runs: readonly PiRun[]): Promise<void> {
    const { settings, people, scopes, traces, baseUrl } = this.#parts;
    const owner = { userId: people.owner.id, scopeId: scopes.own(people.owner).id };
    const records: TraceRecord[] = [];
    // An id from the future would drag the ids of live traces along with it.
    const recent = runs.filter(({ asked: { at } }) => at > Date.now() - HISTORY_MS && at <= Date.now());
    for (const [cwd, group] of Map.groupBy(recent, (run) => run.cwd)) {
      const servers = await PiServers.read(settings.agentDir, cwd, baseUrl());
      records.push(...group.flatMap((run) => traceOfRun(run, servers, owner) ?? []));
    }
    if (records.length > 0) await traces.import(records);
  }

  #report(err: unknown, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#problem = messageOf(err);
    this.#parts.log.warn({ err }, "Pi's sessions could not be read.");
    this.#announce();
  }

  #announce(): void {
    this.#parts.store.changes.announce({ topic: "traces", userId: this.#parts.people.owner.id });
  }
}
