import { z } from "zod";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import type { OwnTool } from "../catalog/call-origin.ts";
import { type Caller, mayRunPrograms } from "../../domain/people.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind } from "../../store/kind.ts";
import { checkFolder, Workspace } from "./workspace.ts";
import type { Surround } from "./shell.ts";
import { remembered } from "../../domain/objects.ts";

export type WorkspacesParts = UpstreamParts<"settings" | "store" | "people" | "log" | "surroundings">;

export const WORKSPACES = defineKind({
  name: "workspace",
  schema: z.object({ userId: z.string(), folder: z.string() }),
  owner: "person in a scope",
  topic: "servers",
});

const idOf = ({ person, scopeId }: Caller): string => `${person.id} ${scopeId}`;

/** Who has workspace tools, and where. A workspace is one person's in one scope, and never follows them into another. */
export class Workspaces {
  readonly #parts: WorkspacesParts;
  readonly #enabled: CachedDocuments<typeof WORKSPACES>;
  readonly #open = new Map<string, Workspace>();
  readonly #closing = new Set<Promise<void>>();

  constructor(parts: WorkspacesParts, enabled: CachedDocuments<typeof WORKSPACES>) {
    this.#parts = parts;
    this.#enabled = enabled;
    const { changes } = parts.store;
    changes.on(["servers"], () => this.#closeStale());
    changes.on(["people"], () => {
      this.#forgetDemoted().catch((err: unknown) => parts.log.error({ err }, "A workspace could not be removed"));
    });
  }

  folderOf(caller: Caller): string | undefined {
    return this.#enabled.get(idOf(caller))?.folder;
  }

  async enable(caller: Caller, given: string): Promise<string> {
    const folder = await checkFolder(given, this.#parts.settings);
    const owner = { userId: caller.person.id, scopeId: caller.scopeId };
    await this.#enabled.put(idOf(caller), { userId: owner.userId, folder }, owner);
    return folder;
  }

  /** True when it was on. */
  disable(caller: Caller): Promise<boolean> {
    return this.#enabled.delete(idOf(caller));
  }

  toolsFor(caller: Caller): OwnTool[] {
    const folder = this.folderOf(caller);
    if (folder === undefined || caller.server !== undefined || !mayRunPrograms(caller.person)) return [];
    this.#closeStale();
    const { settings, surroundings } = this.#parts;
    const surround: Surround = (shell) => surroundings.forWorkspace(caller.person, caller.scopeId, folder, shell);
    return remembered(this.#open, idOf(caller), () => new Workspace(folder, surround, settings)).tools;
  }

  async close(): Promise<void> {
    const open = [...this.#open.values()].map((workspace) => workspace.close("Toolyard is shutting down."));
    await Promise.all([...open, ...this.#closing]);
  }

  #closeStale(): void {
    for (const [id, workspace] of this.#open) {
      if (this.#enabled.get(id)?.folder === workspace.folder) continue;
      this.#open.delete(id);
      const closing = workspace.close("The workspace was turned off or moved.");
      this.#closing.add(closing);
      void closing.then(() => this.#closing.delete(closing));
    }
  }

  /** A member has no tools anyway. This keeps a later promotion from handing a shell back to their old keys. */
  async #forgetDemoted(): Promise<void> {
    for (const [id, { userId }] of [...this.#enabled.entries()]) {
      const person = this.#parts.people.get(userId);
      if (person && !mayRunPrograms(person)) await this.#enabled.delete(id);
    }
  }
}
