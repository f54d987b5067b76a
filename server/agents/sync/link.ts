import { unwatchFile, watchFile } from "node:fs";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { rewriteJson } from "../../files/json-text.ts";
import { type DiffLine, maskedDiff } from "../../files/masked-diff.ts";
import { type McpFile, readMcpFile } from "../pi/mcp-file.ts";
import { type PiSettings, writePiSettings } from "../pi/pi-settings.ts";
import { readFolderTrust, TRUST_FILE_NAME } from "../pi/pi-trust.ts";
import { type Resolution, settled, UnsettledEdit } from "../../domain/conflicts.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import { type Choices, mergeServer, sameValue } from "../../domain/merge.ts";
import type { Scope } from "../../domain/scope.ts";
import { withChanges } from "../../domain/server-entry.ts";
import type { ServerEdits } from "../../team/scopes/identity.ts";
import type { Author } from "../../team/scopes/server-editor.ts";
import { editsFor, type FileChange, giveWay } from "./file-changes.ts";
import { failedReport, IN_STEP, type LinkReport } from "./link-report.ts";
import { type RoundOptions, runRound, syncKeys } from "./link-round.ts";
import { type FileWrite, LinkedFile, type LinkState } from "./linked-file.ts";
import type { HostSides } from "./host-sides.ts";
import type { LinkMode } from "./file-plan.ts";
import { planUndo, refuse } from "./link-undo.ts";
import { assertInsideProject, UNTRUSTED } from "./project-folder.ts";

const WATCH_EVERY_MS = 250;
const RETRY_AFTER_MS = 2000;
const CHANGED_MEANWHILE = "That change has been settled or edited since you saw it. Look again.";

export type ShownWrite = Pick<FileWrite, "number" | "at"> & { diff: DiffLine[]; canUndo: boolean; whyNoUndo?: string };

/** One file that is kept in step with one scope. Its work is done in turn. */
export class Link extends LinkedFile {
  report = IN_STEP;
  /** What the last whole round saw. */
  last: HostSides | undefined;
  readonly #inTurn = pLimit(1);
  readonly #onChange = (): void => void this.sync();
  #watched: string[] = [];
  #retry: NodeJS.Timeout | undefined;

  /** Never rejects: what went wrong is in `report`. */
  sync(options: RoundOptions = {}): Promise<void> {
    return this.#inTurn(() => this.#sync(options));
  }

  /** Polling follows symlinks, renames and folders that do not exist yet, which file events do not. */
  watch(): void {
    if (this.#watched.length > 0) return;
    this.#watched = this.inProject ? [this.path, join(this.parts.settings.agentDir, TRUST_FILE_NAME)] : [this.path];
    for (const path of this.#watched) watchFile(path, { interval: WATCH_EVERY_MS, persistent: false }, this.#onChange);
  }

  async close(): Promise<void> {
    for (const path of this.#watched.splice(0)) unwatchFile(path, this.#onChange);
    await this.#inTurn(() => clearTimeout(this.#retry));
  }

  setMode(mode: LinkMode): Promise<void> {
    return this.#inTurn(() => this.#writeWith({ mode, unlinked: undefined, untouched: undefined }));
  }

  /** Puts the native entries back, and forgets the file. */
  release(): Promise<void> {
    return this.#inTurn(async () => {
      const pointsHere = this.state.outputs.length > 0 || Boolean(this.last?.outputs.length);
      if (pointsHere) await this.#sync({ write: true, unlinking: true });
      const { condition, canRewrite, problems } = this.report;
      if (pointsHere && (condition === "unwritable" || (condition === "unreadable" && canRewrite)))
        refuse(`The servers cannot be put back into the file. ${problems.join(" ")}`);
      await syncKeys(this, []);
      await this.remember({ mode: "native", agreed: [], next: undefined, layout: undefined, unlinked: true });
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
      const edited = this.#require(ids).filter(({ ends }) => ends !== "gateway");
      return editsFor(edited, ({ id, server, from, versions, merged }) => {
        if (scope.servers.find(({ name }) => name === from)?.entry !== versions[1]?.entry) refuse(CHANGED_MEANWHILE);
        const taken = choices ? settled(server, id, { choices }, (it) => mergeServer(...versions, it)) : merged.theirs;
        return taken && { ...taken, isMixed: choices?.destination === "both" };
      });
    };
    if (!this.inProject) await scopes.editServers(this.scopeId, author.person.name, plan, { fromFile: true });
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

  async writes(): Promise<ShownWrite[]> {
    return (await this.history()).map((write) => {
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
    const write = (await this.history()).find((it) => it.number === number);
    if (!write) throw new ToolyardError("not_found", "That write is no longer on record.");
    if (write.reversible) return this.#change((file) => planUndo(write, file, this, answer) as string);
    const plan = (): ServerEdits => planUndo(write, this.#read(), this, answer) as ServerEdits;
    await this.parts.editor.apply({ person: this.parts.people.owner }, this.scopeId, plan, { restores: true });
  }

  /** Pi keeps its settings beside the file. */
  piFolder(): string {
    const folder = dirname(this.path);
    if (this.inProject) for (const file of [this.path, join(folder, "settings.json")]) assertInsideProject(file);
    return folder;
  }

  async changePiSettings({ autoEnableCodemode, ...changes }: Partial<PiSettings>): Promise<void> {
    if (autoEnableCodemode !== undefined)
      await this.#change(({ text, document, problem }) => {
        if (problem || this.report.condition === "missing")
          refuse(`That setting is saved in mcp.json, which cannot be changed now. ${this.report.problems.join(" ")}`);
        const changed = withChanges(document, { autoEnableCodemode });
        return sameValue(document, changed) ? text : rewriteJson(text, changed);
      });
    await writePiSettings(this.piFolder(), changes);
    this.#announce();
  }

  #change(textFor: (file: McpFile) => string | undefined): Promise<void> {
    return this.#inTurn(async () => {
      await this.#sync({});
      const file = this.#read();
      const text = textFor(file);
      if (text === undefined || text === file.text) return;
      if (!(await this.write({ expected: file.text, text }, { reversible: true })))
        refuse(`Another program has just changed ${this.path}. Try again.`);
      await this.#sync({});
    });
  }

  #read(): McpFile {
    if (this.inProject) assertInsideProject(this.path);
    return readMcpFile(this.path);
  }

  #writeOver(changes: FileChange[]): Promise<void> {
    const agreed = new Map(this.state.agreed);
    for (const change of changes) giveWay(agreed, change);
    return this.#writeWith({ agreed: [...agreed] });
  }

  async #writeWith(changes: Partial<LinkState>): Promise<void> {
    await this.remember(changes);
    await this.#sync({ write: true });
  }

  #require(ids: readonly string[]): FileChange[] {
    return ids.map((id) => this.report.differences.find((open) => open.id === id) ?? refuse(CHANGED_MEANWHILE));
  }

  async #sync(options: RoundOptions): Promise<void> {
    if (this.state.unlinked) return;
    const before = JSON.stringify(this.report);
    this.report = await this.#round(options).catch((err: unknown) => {
      if (!(err instanceof ToolyardError)) this.parts.log.error({ err }, `${this.path} could not be kept in step`);
      return failedReport("unreadable", messageOf(err));
    });
    clearTimeout(this.#retry);
    const mayPass = this.report.condition === "unwritable" || this.report.condition === "unreadable";
    if (mayPass && this.#watched.length > 0) this.#retry = setTimeout(this.#onChange, RETRY_AFTER_MS).unref();
    if (JSON.stringify(this.report) !== before) this.#announce();
  }

  async #round(options: RoundOptions): Promise<LinkReport> {
    const report = await runRound(this, options);
    const { folder } = this.scope.settings;
    if (folder === undefined) return report;
    const trust = await readFolderTrust(this.parts.settings.agentDir, folder).catch(() => undefined);
    return { ...report, trust, notices: trust?.state === "trusted" ? report.notices : [...report.notices, UNTRUSTED] };
  }

  #announce(): void {
    this.parts.store.changes.announce({ topic: "links", scopeId: this.scopeId });
  }
}
