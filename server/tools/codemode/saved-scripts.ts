import { z } from "zod";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import type { Caller, Person } from "../../domain/people.ts";
import { type SavedScriptEdit, savedScriptSchema } from "../../domain/saved-script.ts";
import type { CachedDocuments } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { CallOrigin, OwnTool } from "../catalog/call-origin.ts";
import type { Codemode } from "./codemode.ts";
import type { ScriptRunner } from "./script-runner.ts";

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
    /** The approval rules that held it under these names still do. */
    formerNames: z.array(z.string()).optional(),
    revision: z.number(),
    author: z.string(),
    savedAt: z.number(),
  }),
  owner: "scope",
  topic: "scripts",
  table: "savedScript",
});

export type StoredScript = ValueOf<typeof SAVED_SCRIPTS>;

/** Without an exposure or parameters, a script keeps those that it has. */
export interface ScriptEdit extends SavedScriptEdit {
  /** Of the script being replaced. Absent for a new one. */
  revision?: number;
  /** The name that the script has now, when it is to get another. */
  renames?: string;
  /** For a removed script that is put back. */
  formerNames?: string[];
}

type SavedScriptsParts = { store: Store; codemode: Codemode; runner: ScriptRunner };

/** Any editor may have written it, so it gets what a project's key gets: none of the caller's own servers. */
export function asProjectScript(origin: CallOrigin): CallOrigin {
  return { ...origin, caller: { ...origin.caller, projectOnly: true }, inProjectScript: true };
}

/** Scripts that were given a name, and are offered as tools. Each runs with its caller's permissions. */
export class SavedScripts {
  readonly #parts: SavedScriptsParts;
  readonly #scripts: CachedDocuments<typeof SAVED_SCRIPTS>;

  private constructor(parts: SavedScriptsParts, scripts: CachedDocuments<typeof SAVED_SCRIPTS>) {
    this.#parts = parts;
    this.#scripts = scripts;
  }

  static async load(parts: SavedScriptsParts): Promise<SavedScripts> {
    return new SavedScripts(parts, await parts.store.cachedDocuments(SAVED_SCRIPTS));
  }

  list(scopeId: string): StoredScript[] {
    return [...this.#scripts.entries()]
      .flatMap(([id, script]) => (id.startsWith(`${scopeId} `) ? [script] : []))
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  async save(author: Person, scopeId: string, edit: ScriptEdit): Promise<StoredScript> {
    const { revision, renames: oldName = edit.name, formerNames: restoredNames = [], ...script } = edit;
    const [id, oldId] = [`${scopeId} ${script.name}`, `${scopeId} ${oldName}`];
    if (id !== oldId && revision === undefined)
      throw invalidFields({ revision: "Give the revision of the script that you rename." });
    // One that was stored with a mistake can still be hidden or renamed.
    if (script.code !== this.#scripts.get(oldId)?.code)
      await this.#parts.runner.checkSyntax(author.id, script.code).catch((error: unknown) => {
        throw error instanceof ToolyardError && error.code === "invalid_input"
          ? invalidFields({ code: error.message })
          : error;
      });
    return this.#parts.store.withLock(`scripts ${scopeId}`, async () => {
      const existing = this.#scripts.get(oldId);
      if (this.#scripts.get(id) && (revision === undefined || id !== oldId))
        throw invalidFields({ name: `A script called "${script.name}" exists. Choose another name.` });
      const renamed =
        !existing && revision && this.list(scopeId).find(({ formerNames }) => formerNames?.includes(oldName));
      if (renamed)
        throw new ToolyardError(
          "conflict",
          `"${oldName}" was renamed to "${renamed.name}" while you were editing it. Nothing was saved.`,
        );
      if (existing && existing.revision !== revision) {
        throw new ToolyardError(
          "conflict",
          `${existing.author} changed "${oldName}" while you were editing it. Nothing was saved.`,
        );
      }
      if (!existing && this.list(scopeId).length >= SCRIPTS_PER_SCOPE_MAX)
        throw new ToolyardError(
          "limit_exceeded",
          `A scope holds at most ${SCRIPTS_PER_SCOPE_MAX} saved scripts. Remove one first.`,
        );
      const names = new Set([...(existing ? (existing.formerNames ?? []) : restoredNames), oldName]);
      names.delete(script.name);
      const stored = {
        ...script,
        parameters: script.parameters ?? existing?.parameters ?? [],
        exposure: script.exposure ?? existing?.exposure ?? "deferred",
        ...(names.size > 0 && { formerNames: [...names] }),
        ...{ revision: (revision ?? 0) + 1, author: author.name, savedAt: Date.now() },
      };
      await this.#scripts.put(id, stored);
      if (id !== oldId) await this.#scripts.delete(oldId);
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

  #tool(
    { name, description, code, parameters, exposure, formerNames }: StoredScript,
    inProjectScript: boolean,
  ): OwnTool {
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
      formerNames,
      source: code,
      run: (args, origin, trace) =>
        this.#parts.codemode.runIn(trace, inProjectScript ? asProjectScript(origin) : origin, code, { args }),
    };
  }
}
