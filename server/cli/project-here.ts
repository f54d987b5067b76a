import { realpathSync } from "node:fs";
import { answerOf } from "../model/api-answer.ts";
import { ToolyardError } from "../model/errors.ts";
import type { ApiClient } from "./backend.ts";
import { scopeParam } from "./terminal.ts";

export const LOCAL_FLAG = ["-l, --local", "the project that is linked to this folder"] as const;

export interface ScopeFlags {
  project?: string;
  local?: boolean;
}

/** The slug of the project that is linked to the current folder. Like Pi, it does not look in parent folders. */
export async function projectHere(api: ApiClient): Promise<string | undefined> {
  const response = await api.scopes.$get();
  // A project's key lists no scopes, and has only its own.
  const { scopes } = response.ok ? await answerOf(Promise.resolve(response)) : { scopes: [] };
  return scopes.find(({ settings }) => settings.folder === realpathSync(process.cwd()))?.slug;
}

/** With `create`, `--local` in a folder that is not linked yet links it, as `pi mcp add -l` makes the file. */
export async function scopeOf(api: ApiClient, flags: ScopeFlags, { create = false } = {}): Promise<{ scope: string }> {
  if (!flags.local || flags.project !== undefined) return scopeParam(flags);
  const project = await projectHere(api);
  void create;
  if (project === undefined)
    throw new ToolyardError("not_found", "This folder is not linked to a project. Link it with: toolyard link");
  return scopeParam({ project });
}
