import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Login, withState } from "../links/laptop/laptop-home.ts";
import { projectFileIn, runLaptopRound } from "../links/laptop/laptop-round.ts";
import { answerOf } from "../model/api-answer.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import { OWN_SCOPE } from "../model/scope.ts";
import { loginApi } from "./backend.ts";
import { outcomeText } from "./laptop-report.ts";
import { teamServer } from "./laptop-server.ts";
import { realFolder } from "./project-here.ts";
import { readSettings } from "./read-settings.ts";
import { note, print } from "./terminal.ts";

interface LinkFlags {
  project?: string;
  agent?: boolean;
  mode?: string;
}

const invalid = (message: string): ToolyardError => new ToolyardError("invalid_input", message);

export async function linkOnLaptop(login: Login, given: string | undefined, flags: LinkFlags): Promise<void> {
  const { home, agentDir } = readSettings();
  if (flags.mode) throw invalid("A project's file is the same for everybody, so its mode is chosen on the host.");
  if (flags.agent) {
    await withState(home, login.url, (state, save) => (delete state.ownUnlinked, save()));
    return print(`${join(agentDir, "mcp.json")} is linked to your own servers. Write it with: toolyard sync`);
  }
  const folder = realFolder(given);
  if (!existsSync(folder) || !statSync(folder).isDirectory()) throw invalid(`${folder} is not a folder.`);
  if (join(folder, ".pi") === realFolder(agentDir))
    throw invalid("This folder's .pi is Pi's agent folder, which holds your own servers.");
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
    if (!existsSync(projectFileIn(folder))) delete state.files[projectFileIn(folder)];
    return save();
  });
  print(`${projectFileIn(folder)} is linked to the project ${project}. Write it with: toolyard sync`);
}

export async function unlinkOnLaptop(login: Login, given: string | undefined, flags: LinkFlags): Promise<void> {
  const settings = readSettings();
  const files = await withState(settings.home, login.url, async (state, save) => {
    const isMeant = ([folder, slug]: [string, string]): boolean =>
      flags.project !== undefined && given === undefined ? slug === flags.project : folder === realFolder(given);
    const folders = flags.agent ? [] : Object.entries(state.folders).filter(isMeant);
    for (const [folder] of folders) delete state.folders[folder];
    if (flags.agent) state.ownUnlinked = true;
    await save();
    return flags.agent ? [join(settings.agentDir, "mcp.json")] : folders.map(([folder]) => projectFileIn(folder));
  });
  if (files.length === 0)
    throw new ToolyardError("not_found", `${flags.project ?? realFolder(given)} is not linked on this machine.`);
  for (const file of files) print(`Unlinked ${file}. The file keeps its entries.`);
  // A round takes back the keys and tokens that no other file uses.
  await runLaptopRound(settings, teamServer(login), {}).then(
    (outcome) => print(outcomeText(outcome)),
    (error: unknown) => note(`Pi keeps its keys and tokens until the next sync. ${messageOf(error)}`),
  );
}
