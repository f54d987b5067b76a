import { existsSync } from "node:fs";
import type { LinkMode } from "../agents/sync/file-plan.ts";
import type { LaptopLink } from "../agents/sync/laptop/laptop-file.ts";
import { type Login, withState } from "../agents/sync/laptop/laptop-home.ts";
import { linksOf, runLaptopRound } from "../agents/sync/laptop/laptop-round.ts";
import { linkableFolder, ownFileIn, projectFileIn, realFolder } from "../agents/sync/project-folder.ts";
import { answerOf } from "../domain/api-answer.ts";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { OWN_SCOPE } from "../domain/scope.ts";
import { readSettings } from "../host/read-settings.ts";
import { loginApi } from "./backend.ts";
import { outcomeText } from "./laptop-report.ts";
import { teamServer } from "./laptop-server.ts";
import { note, print } from "./terminal.ts";

export interface LinkFlags {
  project?: string;
  agent?: boolean;
  mode?: LinkMode;
}

const invalid = (message: string): ToolyardError => new ToolyardError("invalid_input", message);

export async function linkOnLaptop(login: Login, given: string | undefined, flags: LinkFlags): Promise<LaptopLink> {
  const { home, agentDir } = readSettings();
  if (flags.mode)
    throw invalid("A project's file is the same for everybody, so only the owner sets its mode, in Toolyard.");
  if (flags.agent) {
    await withState(home, login.url, (state, save) => (delete state.ownUnlinked, save()));
    return { scope: OWN_SCOPE, file: ownFileIn(agentDir) };
  }
  const folder = linkableFolder(realFolder(given), agentDir);
  const file = projectFileIn(folder);
  const { scopes } = await answerOf(loginApi(login).scopes.$get());
  const slugs = scopes.flatMap(({ slug }) => (slug && slug !== OWN_SCOPE ? [slug] : []));
  const { project } = flags;
  if (project === undefined || !slugs.includes(project)) {
    const cause = project === undefined ? "Name a project with --project." : `You are in no project "${project}".`;
    throw invalid(
      `${cause} ${slugs.length > 0 ? `Yours are: ${slugs.join(", ")}` : "Ask a manager to add you to one."}`,
    );
  }
  await withState(home, login.url, (state, save) => {
    const holder = (state.folders[folder] ??= project);
    if (holder !== project) throw invalid(`This folder is linked to ${holder}. Unlink it first.`);
    if (!existsSync(file)) delete state.files[file];
    return save();
  });
  return { scope: project, file };
}

export async function unlinkOnLaptop(login: Login, given: string | undefined, flags: LinkFlags): Promise<void> {
  const settings = readSettings();
  const named = flags.agent ? OWN_SCOPE : given === undefined ? flags.project : undefined;
  await withState(settings.home, login.url, async (state, save) => {
    const links = linksOf(settings, state).filter((it) =>
      named ? it.scope === named : it.folder === realFolder(given),
    );
    if (links.length === 0)
      throw new ToolyardError(
        "not_found",
        `${flags.agent ? "Your own file" : (named ?? realFolder(given))} is not linked on this machine.`,
      );
    for (const { folder } of links)
      if (folder) delete state.folders[folder];
      else state.ownUnlinked = true;
    await save();
    for (const { file } of links) print(`Unlinked ${file}. The file keeps its entries.`);
  });
  // A round takes back the keys and tokens that no other file uses.
  await runLaptopRound(settings, teamServer(login), {}).then(
    ({ files }) => print(outcomeText(files)),
    (error: unknown) => note(`Pi keeps its keys and tokens until the next sync. ${messageOf(error)}`),
  );
}
