import { hash } from "node:crypto";
import { rewriteJson, sameJson } from "../../agent-files/json-text.ts";
import { type McpFile, readMcpFile, textWithEntries } from "../../agent-files/mcp-file.ts";
import { readFolderTrust } from "../../agent-files/pi-trust.ts";
import { replaceTextFile } from "../../agent-files/text-file.ts";
import { entryProblems } from "../../model/entry-rules.ts";
import { ToolyardError } from "../../model/errors.ts";
import { secretsInEntry } from "../../model/secrets.ts";
import { type ServerEntry, transportOf } from "../../model/server-entry.ts";
import type { Settings } from "../../model/settings.ts";
import { assertInsideProject } from "../link-round.ts";
import { launchFor, respell, spellingsFor } from "../secret-commands.ts";
import type { LaptopState } from "./laptop-home.ts";
import { planLaptopFile, type Question } from "./laptop-plan.ts";
import { secretAdvice } from "./secret-advice.ts";
import type { MembersFile } from "./team-file.ts";

export interface SyncOptions {
  /** Change nothing. */
  check?: boolean;
  rewrite?: boolean;
  /** The ids of the questions that a person has said yes to. */
  approved?: ReadonlySet<string>;
}

export interface Round extends SyncOptions {
  settings: Settings;
  state: LaptopState;
  save(): Promise<void>;
}

/** A linked file. Without `folder` it is the person's own. */
export interface LaptopLink {
  scope: string;
  file: string;
  folder?: string;
}

export interface FileOutcome {
  file: string;
  written: boolean;
  inStep: boolean;
  questions: Question[];
  problems: string[];
  notices: string[];
}

const digestOf = (text = ""): string => hash("sha256", text);

/** Merges the server's entries into one file. `current` names those that now lead where the server says. */
export async function syncFile(
  round: Round,
  { file: path, folder }: LaptopLink,
  served: MembersFile,
): Promise<{ outcome: FileOutcome; current: ReadonlySet<string> }> {
  const { settings, state, check, rewrite = false, approved = new Set() } = round;
  const inProject = folder !== undefined;
  if (inProject) assertInsideProject(path);
  const file = readMcpFile(path);
  const { agreed: before = [], next } = state.files[path] ?? {};
  const agreed = next?.digest === digestOf(file.text) ? next.agreed : before;
  const loss = file.problem ?? (file.text === undefined && agreed.length > 0 ? `${path} is gone.` : undefined);
  if (loss && !rewrite)
    throw new ToolyardError("conflict", `${loss} Mend it, or write it again with: toolyard sync --rewrite`);

  const launch = (): string => (state.launch = launchFor(settings, state.launch)).command;
  const spelled = (name: string, entry: ServerEntry): ServerEntry =>
    respell(
      name,
      entry,
      spellingsFor(name, entry, (it) => served.ownSecrets.includes(it), launch),
      "written",
    );
  const wanted = new Map(served.entries.map(([name, entry]) => [name, inProject ? entry : spelled(name, entry)]));
  const { ungranted } = served;
  const plan = planLaptopFile({
    ...{ path, inProject, wanted, ungranted, approved, rewrite },
    ...{ inFile: file.entries, agreed: new Map(agreed) },
  });

  const isBehind =
    !sameJson(Object.fromEntries(plan.entries), Object.fromEntries(file.entries)) ||
    (file.problem !== undefined && plan.questions.length === 0);
  if (isBehind && !check) {
    const text = inProject ? projectText(file, plan.entries) : textWithEntries(file, plan.entries);
    state.files[path] = { agreed, next: { digest: digestOf(text), agreed: [...plan.agreed] } };
    await round.save();
    const isPrivate = !inProject && [...wanted.values()].some((entry) => secretsInEntry(entry).length > 0);
    if (!(await replaceTextFile(path, { expected: file.text, text, isPrivate })))
      throw new ToolyardError("conflict", `Something else wrote ${path} meanwhile, which is kept. Sync again.`);
  }
  state.files[path] = { agreed: [...plan.agreed] };

  const valid = new Map(
    [...plan.entries].filter(([, entry]) => Object.keys(entryProblems(entry, { inProject })).length === 0),
  ) as Map<string, ServerEntry>;
  const current = new Set(
    [...valid].flatMap(([name, entry]) =>
      sameJson(transportOf(entry), transportOf(wanted.get(name) ?? {})) ? [name] : [],
    ),
  );
  const notices = [...plan.notices, ...served.notices];
  if (inProject) {
    notices.push(...secretAdvice({ served, entries: valid, current, environment: settings.environment, launch }));
    if ((await readFolderTrust(settings.agentDir, folder)).state !== "trusted")
      notices.push("Pi ignores this file until it trusts the folder. Start pi there, and use /trust.");
  }
  const { questions, problems } = plan;
  const inStep = !plan.drifts && !(check && isBehind);
  return { outcome: { file: path, written: isBehind && !check, inStep, questions, problems, notices }, current };
}

/** In the server's order, whichever order the yeses came in. A file that someone has laid out keeps its layout. */
function projectText(file: McpFile, entries: ReadonlyMap<string, unknown>): string {
  const isPlain = file.text === rewriteJson(undefined, file.document);
  return textWithEntries(isPlain ? { ...file, text: undefined } : file, entries);
}
