import { unwatchFile, watchFile } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { rewriteJson } from "../../files/json-text.ts";
import { type DiffLine, maskedDiff } from "../../files/masked-diff.ts";
import { type McpFile, readMcpFile } from "../pi/mcp-file.ts";
import { type PiSettings, writePiSettings } from "../pi/pi-settings.ts";
import { readFolderTrust, TRUST_FILE_NAME } from "../pi/pi-trust.ts";
import { replaceTextFile } from "../../files/text-file.ts";
import { type Resolution, settled, UnsettledEdit } from "../../domain/conflicts.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { type Choices, mergeServer, sameValue } from "../../domain/merge.ts";
import type { Scope } from "../../domain/scope.ts";
import { withChanges } from "../../domain/server-entry.ts";
import type { ServerEdits } from "../../team/scopes/identity.ts";
import type { Author } from "../../team/scopes/server-editor.ts";
import type { MergedEdit } from "../../team/scopes/server-merges.ts";
import { editFor, type FileChange, giveWay } from "./file-changes.ts";
import { failedReport, IN_STEP, type LinkReport } from "./link-report.ts";
import { fingerprintOf, type RoundOptions, runRound, syncKeys } from "./link-round.ts";
import { FILE_WRITES, type FileWrite, type HostSides, type LinkedFile, type LinksParts } from "./linked-file.ts";
import { type LinkState, NEW_LINK } from "./link-state.ts";
import type { LinkMode } from "./file-plan.ts";
import { planUndo } from "./link-undo.ts";
import { assertInsideProject, UNTRUSTED } from "./project-folder.ts";

const WATCH_EVERY_MS = 250;
const RETRY_AFTER_MS = 2000;
const WRITES_KEPT = 20;

export type ShownWrite = Pick<FileWrite, "number" | "at"> & { diff: DiffLine[]; canUndo: boolean; whyNoUndo?: string };

/** One file that is kept in step with one scope. Its work is done in turn. */
export class Link implements LinkedFile {
  readonly parts: LinksParts;
  readonly scopeId: string;
  readonly path: string;
  report = IN_STEP;
  /** What the last whole round saw. */
  last: HostSides | undefined;
  /** The path is part of it, so another agent folder's file is never compared with this one's agreed version. */
  readonly #id: string;
  readonly #inTurn = pLimit(1);
  readonly #onChange = (): void => void this.sync();
  #isWatched = false;
  #retry: NodeJS.Timeout | undefined;

  constructor(parts: LinksParts, scopeId: string, path: string) {
    this.parts = parts;
    this.scopeId = scopeId;
    this.path = path;
    // Replicas on several hosts have different files under the same path.
    this.#id = `${scopeId} ${parts.store.isShared ? hostname() : ""}:${path}`;
  }

  get state(): LinkState {
    // Each round reads it again, and reports why it cannot.
    if (this.parts.linkStates.isUnreadable(this.#id)) return NEW_LINK;
    // A team server's own agent folder is linked only when the owner asks for it.
    const waitsToBeAsked = this.parts.store.isShared && this.#isOwn();
    return this.parts.linkStates.get(this.#id) ?? (waitsToBeAsked ? { ...NEW_LINK, unlinked: true } : NEW_LINK);
  }

  async remember(changes: Partial<LinkState>): Promise<void> {
    const state = { ...this.state, ...changes };
    if (JSON.stringify(state) !== JSON.stringify(this.state)) await this.parts.linkStates.put(this.#id, state);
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
      const pointsHere = this.state.outputs.length > 0 || Boolean(this.last?.outputs.length);
      if (pointsHere) await this.#sync({ write: true, unlinking: true });
      if (pointsHere && this.report.condition === "unwritable")
        throw new ToolyardError(
          "conflict",
          `The servers cannot be put back into the file. ${this.report.problems.join(" ")}`,
        );
      await syncKeys(this, []);
      await this.remember({ ...NEW_LINK, writes: this.state.writes, unlinked: true });
      this.#announce();
    });
  }

  /** Takes the file's version of each difference, or of none. `choices` settles their conflicts key by key instead. */
  async accept(author: Author, ids: readonly string[], choices?: Choices): Promise<void> {
    const { scopes, editor, people } = this.parts;
    await this.sync();
    const changes = this.#require(ids);
    const endsGateway = changes.some(({ ends }) => ends === "gateway");
    if (endsGateway && author.person.id !== people.owner.id)
      throw new ToolyardError("forbidden", "Only the owner can switch a file out of gateway mode.");
    const plan = (scope: Scope): ServerEdits => {
      const edits = new Map<string, MergedEdit | null>();
      for (const change of this.#require(ids)) {
        const { id, server, from, versions, merged, ends } = change;
        if (ends === "gateway") continue;
        const stored = scope.servers.find(({ name }) => name === from);
        if (stored?.entry !== versions[1]?.entry) throw changedMeanwhile();
        const taken = choices ? settled(server, id, { choices }, (it) => mergeServer(...versions, it)) : merged.theirs;
        const edit = editFor(change, taken);
        edits.set(from, null).set(server, edit ? { ...edit, isMixed: choices?.destination === "both" } : null);
      }
      return edits;
    };
    if (this.#isOwn()) await scopes.editServers(this.scopeId, author.person.name, plan, { fromFile: true });
    else await editor.apply(author, this.scopeId, plan, { fromFile: true });
    if (endsGateway) await this.setMode("native");
    await this.#inTurn(() => this.#writeOver(changes.filter(({ server, from }) => choices || from !== server)));
  }

  /** Keeps Toolyard's version of each difference, and writes it to the file. */
  reject(ids: readonly string[]): Promise<void> {
    return this.#inTurn(async () => {
      await this.#sync({});
      await this.#writeOver(this.#require(ids));
    });
  }

  /** A write is recorded before it happens, and counts once `state.writes` has reached it. */
  record(before: string | undefined, after: string, cause: Partial<FileWrite>): Promise<void> {
    const write = { ...cause, number: this.state.writes + 1, at: new Date().toISOString(), before, after };
    const slot = `${write.number % WRITES_KEPT} ${this.#id}`;
    return this.parts.store.documents(FILE_WRITES).put(slot, write, { scopeId: this.scopeId });
  }

  async writes(): Promise<ShownWrite[]> {
    return (await this.#history()).map((write) => {
      const shown = { number: write.number, at: write.at, diff: maskedDiff(write.before ?? "", write.after) };
      try {
        planUndo(write, this.#read(), this);
      } catch (error) {
        if (!(error instanceof UnsettledEdit)) return { ...shown, canUndo: false, whyNoUndo: messageOf(error) };
      }
      return { ...shown, canUndo: true };
    });
  }

  /** What this changes in the file is read like any other edit of it. */
  async undo(number: number, answer?: Resolution): Promise<void> {
    const write = (await this.#history()).find((it) => it.number === number);
    if (!write) throw new ToolyardError("not_found", "That write is no longer on record.");
    if (write.reversible) return this.#change((file) => planUndo(write, file, this, answer) as string);
    const plan = (): ServerEdits => planUndo(write, this.#read(), this, answer) as ServerEdits;
    await this.parts.editor.apply({ person: this.parts.people.owner }, this.scopeId, plan, { restores: true });
  }

  /** Pi keeps its settings beside the file. */
  piFolder(): string {
    const folder = dirname(this.path);
    if (!this.#isOwn()) for (const file of [this.path, join(folder, "settings.json")]) assertInsideProject(file);
    return folder;
  }

  async changePiSettings({ autoEnableCodemode, ...changes }: Partial<PiSettings>): Promise<void> {
    if (autoEnableCodemode !== undefined) await this.configure({ autoEnableCodemode });
    await writePiSettings(this.piFolder(), changes);
    this.#announce();
  }

  /** Sets keys beside `mcpServers`. `null` takes one out. */
  configure(settings: object): Promise<void> {
    return this.#change(({ text, document, problem }) => {
      if (problem || this.report.condition === "missing")
        throw new ToolyardError(
          "conflict",
          `That setting is saved in mcp.json, which cannot be changed now. ${this.report.problems.join(" ")}`,
        );
      const changed = withChanges(document, settings);
      return sameValue(document, changed) ? text : rewriteJson(text, changed);
    });
  }

  #change(textFor: (file: McpFile) => string | undefined): Promise<void> {
    return this.#inTurn(async () => {
      await this.#sync({});
      const file = this.#read();
      const text = textFor(file);
      if (text === undefined || text === file.text) return;
      await this.record(file.text, text, { reversible: true });
      if (!(await replaceTextFile(this.path, { expected: file.text, text })))
        throw new ToolyardError("conflict", `Another program has just changed ${this.path}. Try again.`);
      await this.remember({ writes: this.state.writes + 1 });
      await this.#sync({});
      this.#announce();
    });
  }

  #read(): McpFile {
    if (!this.#isOwn()) assertInsideProject(this.path);
    return readMcpFile(this.path);
  }

  /** Newest first. */
  async #history(): Promise<FileWrite[]> {
    const slots = Array.from({ length: WRITES_KEPT }, (_, index) => `${index} ${this.#id}`);
    const writes = await this.parts.store.documents(FILE_WRITES).getMany(slots);
    return [...writes.values()].filter(({ number }) => number <= this.state.writes).sort((a, b) => b.number - a.number);
  }

  async #writeOver(changes: FileChange[]): Promise<void> {
    const agreed = new Map(this.state.agreed);
    for (const change of changes) giveWay(agreed, change);
    await this.remember({ agreed: [...agreed] });
    await this.#sync({ write: true });
  }

  #isOwn(): boolean {
    return this.scopeId === this.parts.people.owner.id;
  }

  #watchedPaths(): string[] {
    return this.#isOwn() ? [this.path] : [this.path, join(this.parts.settings.agentDir, TRUST_FILE_NAME)];
  }

  #require(ids: readonly string[]): FileChange[] {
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
    this.report = await this.#round(options).catch((err: unknown) => {
      if (!(err instanceof ToolyardError)) this.parts.log.error({ err }, `${this.path} could not be kept in step`);
      return failedReport("unreadable", messageOf(err));
    });
    clearTimeout(this.#retry);
    const mayPass = this.report.condition === "unwritable" || this.report.condition === "unreadable";
    if (mayPass && this.#isWatched) this.#retry = setTimeout(this.#onChange, RETRY_AFTER_MS).unref();
    if (summary() !== before) this.#announce();
  }

  async #round(options: RoundOptions): Promise<LinkReport> {
    if (!this.parts.linkStates.get(this.#id))
      await this.remember({ untouched: fingerprintOf(this, this.parts.scopes.require(this.scopeId)) });
    const report = await runRound(this, options);
    const { folder } = this.parts.scopes.require(this.scopeId).settings;
    if (folder === undefined) return report;
    const trust = await readFolderTrust(this.parts.settings.agentDir, folder).catch(() => undefined);
    return { ...report, trust, notices: trust?.state === "trusted" ? report.notices : [...report.notices, UNTRUSTED] };
  }

  #announce(): void {
    this.parts.store.changes.announce({ topic: "links", scopeId: this.scopeId });
  }
}

function changedMeanwhile(): ToolyardError {
  return new ToolyardError("conflict", "That change has been settled or edited since you saw it. Look again.");
}
