import { z } from "zod";
import type { OwnTool } from "../catalog/call-origin.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Caller, Person } from "../../domain/people.ts";
import { type SavedScript, savedScriptSchema } from "../../domain/saved-script.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Codemode } from "./codemode.ts";

const SCRIPTS_PER_SCOPE_MAX = 500;

/** By scope and name. The rules for a new script are not repeated here, so that a stricter one locks no script away. */
const SAVED_SCRIPTS = defineKind({
  name: "saved-script",
  schema: z.object({
    name: z.string(),
    description: z.string(),
    code: z.string(),
    parameters: z.array(savedScriptSchema.shape.parameters.unwrap().element.extend({ name: z.string() })),
    exposure: savedScriptSchema.shape.exposure.unwrap(),
    revision: z.number(),
    author: z.string(),
    savedAt: z.number(),
  }),
  version: 1,
  owner: "scope",
  topic: "scripts",
  table: "savedScript",
});

export type StoredScript = ValueOf<typeof SAVED_SCRIPTS>;

/** Scripts that were given a name, and are offered as tools. Each runs with its caller's permissions. */
export class SavedScripts {
  readonly #store: Store;
  readonly #scripts: CachedDocuments<typeof SAVED_SCRIPTS>;
  readonly #codemode: Codemode;

  private constructor(store: Store, scripts: CachedDocuments<typeof SAVED_SCRIPTS>, codemode: Codemode) {
    this.#store = store;
    this.#scripts = scripts;
    this.#codemode = codemode;
  }

  static async load(store: Store, codemode: Codemode): Promise<SavedScripts> {
    return new SavedScripts(store, await store.cachedDocuments(SAVED_SCRIPTS), codemode);
  }

  list(scopeId: string): StoredScript[] {
    return [...this.#scripts.entries()]
      .flatMap(([id, script]) => (id.startsWith(`${scopeId} `) ? [script] : []))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  /** `revision` is that of the script being replaced, and absent for a new one. */
  save(author: Person, scopeId: string, script: SavedScript, revision?: number): Promise<StoredScript> {
    return this.#store.withLock(`scripts ${scopeId}`, async () => {
      const id = `${scopeId} ${script.name}`;
      const existing = this.#scripts.get(id);
      if (existing && revision === undefined)
        throw invalidFields({ name: `A script called "${script.name}" exists. Choose another name.` });
      if (existing && existing.revision !== revision) {
        throw new ToolyardError(
          "conflict",
          `${existing.author} changed "${script.name}" while you were editing it. Nothing was saved.`,
        );
      }
      if (!existing && this.list(scopeId).length >= SCRIPTS_PER_SCOPE_MAX)
        throw new ToolyardError(
          "limit_exceeded",
          `A scope holds at most ${SCRIPTS_PER_SCOPE_MAX} saved scripts. Remove one first.`,
        );
      const stored = { ...script, revision: (revision ?? 0) + 1, author: author.name, savedAt: Date.now() };
      await this.#scripts.put(id, stored);
      return stored;
    });
  }

  async remove(scopeId: string, name: string): Promise<void> {
    if (!(await this.#scripts.delete(`${scopeId} ${name}`)))
      throw new ToolyardError("not_found", `There is no saved script called "${name}".`);
  }

  /** A project's script takes the place of a personal one of the same name. A key for one server gets none. */
  toolsFor({ person, scopeId, projectOnly, server }: Caller): OwnTool[] {
    const scopeIds = server !== undefined ? [] : projectOnly ? [scopeId] : [...new Set([person.id, scopeId])];
    return scopeIds.flatMap((id) => this.list(id).map((script) => this.#tool(script, id !== person.id)));
  }

  #tool({ name, description, code, parameters, exposure }: SavedScript, inProjectScript: boolean): OwnTool {
    const properties = parameters.map(({ name, type, description }) => [
      name,
      { type, description, ...(type === "array" && { items: {} }) },
    ]);
    const required = parameters.flatMap((parameter) => (parameter.required ? [parameter.name] : []));
    return {
      definition: {
        name,
        description,
        inputSchema: { type: "object", properties: Object.fromEntries(properties), required },
      },
      exposure,
      isScript: true,
      source: code,
      run: (args, origin, trace) => {
        // Any editor may have written it, so it gets what a project's key gets: none of the caller's own servers.
        const caller = inProjectScript ? { ...origin.caller, projectOnly: true } : origin.caller;
        return this.#codemode.runIn(trace, { ...origin, caller, inProjectScript }, code, { args });
      },
    };
  }
}
