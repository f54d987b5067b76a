import { basename } from "node:path";
import pLimit from "p-limit";
import { clearLitterBeside } from "../../files/litter.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { OWN_SCOPE, type Scope, slugOf } from "../../domain/scope.ts";
import { withoutAccents } from "../../domain/text.ts";
import type { RoundOptions } from "./link-round.ts";
import { Link } from "./link.ts";
import type { LinksParts } from "./linked-file.ts";
import { linkableFolder, ownFileIn, projectFileIn } from "./project-folder.ts";

const SLUG_MAX_CHARS = 56;

/** Keeps agent files and scopes in step: the owner's own file, and the file of each project that has a folder. */
export class Links {
  readonly #parts: LinksParts;
  readonly #byScope = new Map<string, Link>();
  readonly #inTurn = pLimit(1);
  readonly #unsubscribe: () => void;
  #watches = false;

  constructor(parts: LinksParts) {
    this.#parts = parts;
    this.#open(parts.scopes.own(parts.people.owner).id, ownFileIn(parts.settings.agentDir));
    for (const { id, settings } of parts.scopes.projects())
      if (settings.folder !== undefined) this.#open(id, projectFileIn(settings.folder));
    this.#unsubscribe = parts.store.changes.on(["secrets", "people"], ({ topic, scopeId }) => {
      for (const id of this.#byScope.keys()) {
        if (!parts.scopes.get(id)) void this.#drop(id);
        else if (topic === "secrets" && (scopeId === id || scopeId === parts.people.owner.id)) void this.sync(id);
      }
    });
  }

  /** Reads the linked files once. With `watch`, it goes on following them. */
  async start({ watch }: { watch: boolean }): Promise<void> {
    this.#watches = watch;
    for (const link of this.#byScope.values()) {
      clearLitterBeside(link.path);
      if (watch) link.watch();
      await link.sync();
    }
  }

  /** Never rejects: what went wrong is in `status`. */
  async sync(scopeId: string, options?: RoundOptions): Promise<void> {
    await this.get(scopeId)?.sync(options);
  }

  get(scopeId: string): Link | undefined {
    const link = this.#byScope.get(scopeId);
    return link?.state.unlinked ? undefined : link;
  }

  all(): Link[] {
    return [...this.#byScope.values()].filter(({ state }) => !state.unlinked);
  }

  require(scope: Scope): Link {
    const link = this.get(scope.id);
    if (!link) throw new ToolyardError("not_found", `No file is linked to ${slugOf(scope) ?? "your own servers"}.`);
    return link;
  }

  status(scope: Scope): { file?: string; problems: string[]; notices: string[] } {
    const link = this.get(scope.id);
    return { file: link?.path, problems: link?.report.problems ?? [], notices: link?.report.notices ?? [] };
  }

  /** Links a folder to the project of that slug, which is made if need be. The default is named after the folder. */
  linkFolder(given: string, slug?: string): Promise<Scope> {
    const { scopes, people, settings } = this.#parts;
    return this.#inTurn(async () => {
      const folder = linkableFolder(given, settings.agentDir);
      const holder = scopes.projects().find((project) => project.settings.folder === folder);
      if (holder && slug !== undefined && slugOf(holder) !== slug)
        throw invalidFields({ folder: `This folder is linked to ${slugOf(holder)}. Unlink it first.` });
      if (holder) return holder;
      const project =
        scopes.projects().find((candidate) => candidate.slug === slug) ??
        (await scopes.createProject(people.owner, slug ?? this.#freeSlug(folder), slug ?? basename(folder)));
      if (project.settings.folder !== undefined)
        throw invalidFields({ folder: `${slug} is linked to ${project.settings.folder}. Unlink that first.` });
      const linked = await scopes.configure(project.id, { folder });
      await this.#open(project.id, projectFileIn(folder)).setMode("native");
      return linked;
    });
  }

  /** Links the owner's own file again, after `unlink`. */
  async linkOwnFile(): Promise<void> {
    const link = this.#byScope.get(this.#parts.people.owner.id);
    if (link?.state.unlinked) await link.setMode("native");
  }

  /** The file keeps its servers, as native entries. Does nothing when the scope has no file. */
  unlink(scope: Scope): Promise<void> {
    return this.#inTurn(async () => {
      await this.get(scope.id)?.release();
      if (scope.settings.folder === undefined) return;
      await this.#drop(scope.id);
      await this.#parts.scopes.configure(scope.id, { folder: undefined });
    });
  }

  async close(): Promise<void> {
    this.#unsubscribe();
    await Promise.all([...this.#byScope.keys()].map((id) => this.#drop(id)));
  }

  #open(scopeId: string, path: string): Link {
    const link = new Link(this.#parts, scopeId, path);
    this.#byScope.set(scopeId, link);
    if (this.#watches) link.watch();
    return link;
  }

  async #drop(scopeId: string): Promise<void> {
    const link = this.#byScope.get(scopeId);
    this.#byScope.delete(scopeId);
    await link?.close();
  }

  #freeSlug(folder: string): string {
    const words = withoutAccents(basename(folder))
      .toLowerCase()
      .match(/[a-z0-9]+/g);
    const stem = words?.join("-").slice(0, SLUG_MAX_CHARS) ?? "project";
    const taken = new Set([OWN_SCOPE, ...this.#parts.scopes.projects().map(({ slug }) => slug)]);
    let slug = stem;
    for (let count = 2; taken.has(slug); count++) slug = `${stem}-${count}`;
    return slug;
  }
}
