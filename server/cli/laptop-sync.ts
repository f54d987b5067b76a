import { readMcpFile } from "../agents/pi/mcp-file.ts";
import type { Login } from "../agents/sync/laptop/laptop-home.ts";
import { runLaptopRound } from "../agents/sync/laptop/laptop-round.ts";
import { type FileOutcome, outcomeOf, type SyncOptions } from "../agents/sync/laptop/laptop-sides.ts";
import { entryDigest } from "../agents/sync/laptop/team-file.ts";
import { projectFileIn } from "../agents/sync/project-folder.ts";
import { answerOf } from "../domain/api-answer.ts";
import type { ApiClient } from "./backend.ts";
import { offerText, outcomeText, questionText } from "./laptop-report.ts";
import { teamServer } from "./laptop-server.ts";
import { watchServer } from "./laptop-watch.ts";
import { readSettings } from "../host/read-settings.ts";
import { confirms, note, print, printJson, scopeParam } from "./terminal.ts";

export interface SyncFlags extends SyncOptions {
  watch?: boolean;
  yes?: boolean;
  json?: boolean;
  project?: string;
}

/** `toolyard sync` on a machine that is signed in to a team's server. */
export async function syncLaptop(login: Login, flags: SyncFlags): Promise<void> {
  const settings = readSettings();
  const server = teamServer(login);
  if (flags.watch) return watchServer(settings, login, server);
  const first = await runLaptopRound(settings, server, flags);
  const approved = await answersTo(first.files, flags);
  // The server is read again, and whatever has changed since it was shown stays held back.
  const last = approved.size > 0 ? await runLaptopRound(settings, server, { ...flags, approved }) : first;
  for (const now of last.files) now.written ||= first.files.some(({ file, written }) => written && file === now.file);
  finish(last.files, flags);
  if (last.expiresAt < Infinity && !flags.check)
    note("Pi's access tokens expire. To keep them fresh, run: toolyard sync --watch");
}

/** Compares this folder's file with a project. It needs no link, and any key for the project will do. */
export async function checkFolder(api: ApiClient, flags: SyncFlags): Promise<void> {
  const { entries } = await answerOf(api.scopes[":scope"].sync.digests.$get({ param: scopeParam(flags) }));
  const file = projectFileIn(process.cwd());
  const { entries: found, problem } = readMcpFile(file);
  const digests = new Map(entries.map(({ name, digest }) => [name, digest]));
  const differences = [...new Set([...digests.keys(), ...found.keys()])].flatMap((name) => {
    if (!found.has(name)) return `"${name}" is missing.`;
    if (!digests.has(name)) return `"${name}" is not one of the project's entries.`;
    return entryDigest(found.get(name)) === digests.get(name) ? [] : `"${name}" differs from the project's entry.`;
  });
  const problems = problem ? [problem] : differences;
  finish([outcomeOf(file, { inStep: problems.length === 0, problems })], flags);
}

function finish(files: FileOutcome[], { check, json }: SyncFlags): void {
  const fails = ({ inStep, problems, questions }: FileOutcome): boolean =>
    problems.length + questions.length > 0 || (check === true && !inStep);
  if (files.some(fails)) process.exitCode = 1;
  if (json) printJson({ files });
  else print(outcomeText(files));
}

/** Shows each question, and resolves to the ids of those that got a yes. */
async function answersTo(files: FileOutcome[], { yes, check }: SyncFlags): Promise<Set<string>> {
  const canAsk = !check && process.stdin.isTTY && process.stderr.isTTY;
  const approved = new Set<string>();
  for (const question of files.flatMap(({ questions }) => questions)) {
    note(questionText(question));
    if (yes || (canAsk && (await confirms(`Write "${question.server}"?`)))) approved.add(question.id);
  }
  for (const offer of yes || canAsk ? files.flatMap(({ offers = [] }) => offers) : []) {
    note(offerText(offer));
    if (yes || (await confirms(`Let toolyard stdio start "${offer.server}"?`))) approved.add(offer.id);
    if (yes) note("Approved by --yes.");
  }
  return approved;
}
