import { unwatchFile, watchFile } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import pLimit from "p-limit";
import { AuthFile } from "../agent-files/auth-file.ts";
import { readFolderTrust, TRUST_FILE_NAME } from "../agent-files/pi-trust.ts";
import { readTextFile, replaceTextFile } from "../agent-files/text-file.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import type { Scope } from "../model/scope.ts";
import type { ServerEdits } from "../scopes/scopes.ts";
import type { Author } from "../scopes/server-editor.ts";
import type { CachedDocuments } from "../store/documents.ts";
import { type DiffLine, FileHistory, maskedDiff } from "./file-history.ts";
import type { Difference } from "./file-plan.ts";
import { LinkKeys } from "./link-keys.ts";
import type { LinksParts } from "./link-parts.ts";
import { failedReport, IN_STEP, type LinkReport } from "./link-report.ts";
import { fingerprintOf, type LinkedFile, type RoundOptions, runRound } from "./link-round.ts";
import { type LinkMode, type LinkState, NEW_LINK } from "./link-state.ts";

const WATCH_EVERY_MS = 250;
const RETRY_AFTER_MS = 2000;
const ROUNDS_MAX = 5;
const NO_SERVERS = '{\n  "mcpServers": {}\n}\n';

export interface ShownWrite {
  number: number;
  at: string;
  diff: DiffLine[];
  canUndo: boolean;
}

/** One file that is kept in step with one scope. Its work is done in turn. */
export class Link implements LinkedFile {
  readonly parts: LinksParts;
  readonly scopeId: string;
  readonly path: string;
  readonly keys: LinkKeys;
  readonly history: FileHistory;
  report = IN_STEP;
  readonly #states: CachedDocuments<LinkState>;
  /** The path is part of it, so another agent folder's file is never compared with this one's agreed version. */
  readonly #id: string;
  readonly #inTurn = pLimit(1);
  readonly #onChange = (): void => void this.sync();
  #isWatched = false;
  #retry: NodeJS.Timeout | undefined;

  constructor(parts: LinksParts, states: CachedDocuments<LinkState>, scopeId: string, path: string) {
    this.parts = parts;
    this.scopeId = scopeId;
    this.path = path;
    this.#states = states;
    // Replicas on several hosts have different files under the same path.
    this.#id = `${scopeId} ${parts.store.isShared ? hostname() : ""}:${path}`;
    this.keys = new LinkKeys(parts.keys, new AuthFile(parts.settings.agentDir));
    this.history = new FileHistory(parts.store.documents("file-write"), this.#id, scopeId);
  }

  get state(): LinkState {
    // A team server's own agent folder is linked only when the owner asks for it.
    const waitsToBeAsked = this.parts.store.isShared && this.#isOwn();
    return this.#states.get(this.#id) ?? (waitsToBeAsked ? { ...NEW_LINK, unlinked: true } : NEW_LINK);
  }

  async remember(changes: Partial<LinkState>): Promise<void> {
    const state = { ...this.state, ...changes };
    if (JSON.stringify(state) !== JSON.stringify(this.state))
      await this.#states.put(this.#id, state, { scopeId: this.scopeId });
  }

  /** Never rejects: what went wrong is in `report`. */
  sync(options: RoundOptions = {}): Promise<void> {
    return this.#inTurn(() => this.#sync(options));
  }

  /** Polling follows symlinks, renames and folders that do not exist yet, which file events do not. */
  watch(): void {
    for (const path of this.#isWatched ? [] : this.#watchedPaths())
      watchFile(path, { interval: WATCH_EVERY_MS, persistent: false }, this.#onChange);
    this.#isWatched = true;
  }

  async close(): Promise<void> {
    this.#isWatched = false;
    for (const path of this.#watchedPaths()) unwatchFile(path, this.#onChange);
    await this.#inTurn(() => clearTimeout(this.#retry));
  }

  setMode(mode: LinkMode): Promise<void> {
    return this.#inTurn(async () => {
      await this.remember({ mode, unlinked: undefined, untouched: undefined });
      await this.#sync({ write: true });
      this.#announce();
    });
  }

  /** Puts the native entries back, and forgets the file. */
  release(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.state.outputs.length > 0) await this.#sync({ write: true, unlinking: true });
      if (this.state.outputs.length > 0 && this.report.condition === "unwritable")
        throw new ToolyardError("conflict", `The native entries cannot be put back. ${this.report.problems.join(" ")}`);
      await this.keys.retire(this.state.outputs, []);
      const { writes, spellings, launch } = this.state;
      await this.remember({ ...NEW_LINK, writes, spellings, launch, unlinked: true });
      this.#announce();
    });
  }

  /** Takes the file's version of each difference, or none of them. */
  async accept(author: Author, ids: readonly string[]): Promise<void> {
    const { scopes, editor } = this.parts;
    const plan = (scope: Scope): ServerEdits =>
      new Map(
        this.#require(ids).map(({ server, scope: seen, file }) => {
          const stored = scope.servers.find(({ name }) => name === server);
          if (stored?.entry !== seen) throw changedMeanwhile();
          return [server, file ? { entry: file, options: stored?.options ?? {} } : null];
        }),
      );
    if (scopes.require(this.scopeId).slug !== null) return void (await editor.apply(author, this.scopeId, plan));
    await this.sync();
    await scopes.editServers(this.scopeId, author.person.name, plan);
    await this.sync();
  }

  /** Keeps Toolyard's version of each difference, and writes it to the file. */
  reject(ids: readonly string[]): Promise<void> {
    return this.#inTurn(async () => {
      await this.#sync({ write: true });
      const agreed = new Map(this.state.agreed);
      // Once the file's version counts as agreed, Toolyard's is the only change.
      for (const { server, inFile } of this.#require(ids)) {
        if (inFile) agreed.set(server, inFile);
        else agreed.delete(server);
      }
      await this.remember({ agreed: [...agreed] });
      await this.#sync({ write: true });
    });
  }

  async writes(): Promise<ShownWrite[]> {
    const text = this.report.condition === "unreadable" ? undefined : readTextFile(this.path);
    return (await this.history.list(this.state.writes)).map(({ number, at, before = "", after, reversible }) => ({
      number,
      at,
      diff: maskedDiff(before, after),
      canUndo: reversible && after === text && number === this.state.writes,
    }));
  }

  /** Puts back the text from before the last write. It is then read like any other edit of the file. */
  undo(number: number): Promise<void> {
    return this.#inTurn(async () => {
      const [last] = await this.history.list(this.state.writes);
      if (last?.number !== number) throw new ToolyardError("conflict", "Only the last write can be undone.");
      if (!last.reversible)
        throw new ToolyardError(
          "conflict",
          "That write follows a setting of the link. Change the setting back instead.",
        );
      if (!(await replaceTextFile(this.path, { expected: last.after, text: last.before ?? NO_SERVERS })))
        throw new ToolyardError(
          "conflict",
          `${this.path} has changed since that write, and undoing it would lose that.`,
        );
      await this.remember({ writes: number - 1 });
      await this.#sync({});
      this.#announce();
    });
  }

  #isOwn(): boolean {
    return this.scopeId === this.parts.people.owner.id;
  }

  #watchedPaths(): string[] {
    return this.#isOwn() ? [this.path] : [this.path, join(this.parts.settings.agentDir, TRUST_FILE_NAME)];
  }

  #require(ids: readonly string[]): Difference[] {
    return ids.map((id) => {
      const difference = this.report.differences.find((open) => open.id === id);
      if (!difference) throw changedMeanwhile();
      return difference;
    });
  }

  async #sync(options: RoundOptions): Promise<void> {
    if (this.state.unlinked) return;
    const summary = (): string => JSON.stringify([this.report, this.state.writes]);
    const before = summary();
    this.report = await this.#rounds(options).catch((err: unknown) => {
      if (!(err instanceof ToolyardError)) this.parts.log.error({ err }, `${this.path} could not be kept in step`);
      return failedReport("unreadable", messageOf(err));
    });
    clearTimeout(this.#retry);
    const mayPass = this.report.condition === "unwritable" || this.report.condition === "unreadable";
    if (mayPass && this.#isWatched) this.#retry = setTimeout(this.#onChange, RETRY_AFTER_MS).unref();
    if (summary() !== before) this.#announce();
  }

  async #rounds(options: RoundOptions): Promise<LinkReport> {
    if (!this.#states.get(this.#id))
      await this.remember({ untouched: fingerprintOf(this, this.parts.scopes.require(this.scopeId)) });
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const report = await runRound(this, options);
      if (report) return this.#withTrust(report);
    }
    return failedReport(
      "unwritable",
      `Something else keeps writing ${this.path}. Toolyard keeps the change, and tries again.`,
    );
  }

  async #withTrust(report: LinkReport): Promise<LinkReport> {
    const { folder } = this.parts.scopes.require(this.scopeId).settings;
    if (folder === undefined) return report;
    const trust = await readFolderTrust(this.parts.settings.agentDir, folder).catch(() => undefined);
    const notice = `Pi ignores ${this.path} until it trusts the folder. Start pi there, and use /trust.`;
    return { ...report, trust, notices: trust?.state === "trusted" ? report.notices : [...report.notices, notice] };
  }

  #announce(): void {
    this.parts.store.changes.announce({ topic: "links", scopeId: this.scopeId });
  }
}

function changedMeanwhile(): ToolyardError {
  return new ToolyardError("conflict", "That is not waiting any more, or it has changed since you saw it. Look again.");
}
