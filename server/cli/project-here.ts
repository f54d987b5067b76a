import type { Command } from "commander";
import { readState } from "../agents/sync/laptop/laptop-home.ts";
import { realFolder } from "../agents/sync/project-folder.ts";
import { answerOf } from "../domain/api-answer.ts";
import { ToolyardError } from "../domain/errors.ts";
import { activeLogin, type ApiClient } from "./backend.ts";
import { readSettings } from "../host/read-settings.ts";
import { note, PROJECT_FLAG, scopeParam } from "./terminal.ts";

export const LOCAL_FLAG = ["-l, --local", "the project that is linked to this folder"] as const;

export type ScopeFlags = { project?: string; local?: boolean };

/** The slug of the project that is linked to a folder. Like Pi, it does not look in parent folders. */
export async function projectHere(api: ApiClient, folder = "."): Promise<string | undefined> {
  const real = realFolder(folder);
  const settings = readSettings();
  const login = activeLogin(settings);
  if (login) return readState(settings.home, login.url).folders[real];
  const response = await api.scopes.$get();
  // A project's key lists no scopes, and has only its own.
  const { scopes } = response.ok ? await answerOf(Promise.resolve(response)) : { scopes: [] };
  return scopes.find((scope) => scope.settings.folder === real)?.slug;
}

/** With `create`, `--local` in a folder that is not linked yet links it, as `pi mcp add -l` makes the file. */
export async function scopeOf(api: ApiClient, flags: ScopeFlags, { create = false } = {}): Promise<{ scope: string }> {
  if (!flags.local || flags.project !== undefined) return scopeParam(flags);
  const project = await projectHere(api);
  if (project !== undefined) return scopeParam({ project });
  if (!create || activeLogin())
    throw new ToolyardError("not_found", "This folder is not linked to a project. Link it with: toolyard link");
  const { scope } = await answerOf(api.links.$post({ json: { folder: process.cwd() } }));
  note(`Linked this folder to the new project ${scope}.`);
  return { scope };
}

/** For a change to one server. `mcp list` shows this folder's project unasked, but changing it takes a flag. */
export async function serverToChange(
  api: ApiClient,
  name: string,
  flags: ScopeFlags,
): Promise<{ scope: string; name: string }> {
  const param = { ...(await scopeOf(api, flags)), name: encodeURIComponent(name) };
  const project = flags.local || flags.project !== undefined ? undefined : await projectHere(api);
  if (project === undefined) return param;
  const isIn = async (where: { scope: string }): Promise<boolean> =>
    (await api.scopes[":scope"].servers[":name"].$get({ param: { ...param, ...where } })).ok;
  if (!(await isIn(param)) && (await isIn(scopeParam({ project }))))
    throw new ToolyardError("not_found", `"${name}" belongs to the project ${project}. Add: --project ${project}`);
  return param;
}

/** A command about one server, in the caller's own scope or in a project. */
export function serverCommand(mcp: Command, verb: string, description: string): Command<[string], ScopeFlags> {
  return mcp
    .command(verb)
    .description(description)
    .argument("<name>")
    .option(...PROJECT_FLAG)
    .option(...LOCAL_FLAG);
}
