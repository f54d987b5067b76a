import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Hooks } from "../../domain/hooks.ts";
import { assertHooks } from "./hook-chain.ts";

/** A module exports its hooks by name, or as its default export. */
export async function loadHookModules(paths: readonly string[]): Promise<[name: string, hooks: Hooks][]> {
  const loaded: [string, Hooks][] = [];
  for (const path of paths) {
    try {
      const exported = (await import(pathToFileURL(path).href)) as Hooks & { default?: Hooks };
      const hooks = exported.tool_call || exported.tool_result ? exported : (exported.default ?? {});
      assertHooks(hooks);
      loaded.push([basename(path), hooks]);
    } catch (cause) {
      const message = `TOOLYARD_HOOKS names ${path}, which did not load: ${messageOf(cause)}`;
      throw new ToolyardError("invalid_input", message, { cause });
    }
  }
  return loaded;
}
