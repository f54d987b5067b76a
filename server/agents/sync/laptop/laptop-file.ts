import type { McpFile } from "../../pi/mcp-file.ts";
import { readFolderTrust } from "../../pi/pi-trust.ts";
import { conflictText, maskConflict } from "../../../domain/conflicts.ts";
import { ToolyardError } from "../../../domain/errors.ts";
import { mergeServer, sameValue } from "../../../domain/merge.ts";
import { isOverride, type ServerEntry, transportOf, withTransportOf } from "../../../domain/server-entry.ts";
import type { Settings } from "../../../domain/settings.ts";
import { isJsonObject } from "../../../domain/tools.ts";
import { UNTRUSTED } from "../project-folder.ts";
import { asSide, type Entries, entryFault, reconcile, type Sides } from "../reconcile.ts";
import { launchFor, spellerFor } from "../secret-commands.ts";
import type { LaptopState } from "./laptop-home.ts";
import { secretAdvice } from "./secret-advice.ts";
import { entryDigest, type MembersFile } from "./team-file.ts";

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

/** Transport fields that wait for a yes. */
export interface Question {
  /** Stands for exactly these fields of this server in this file, so that a yes covers nothing that was not shown. */
  id: string;
  file: string;
  server: string;
  before?: ServerEntry;
  after: ServerEntry;
}

const TAKE_THEIRS = "Take the server's version with: toolyard sync --rewrite";
const UNGRANTED = "you have not granted it your secrets as it is now. See Secrets in Toolyard.";
const REMOVED_THERE = "was edited here, but removed or renamed on the server";
/** A destination that is part the server's and part the person's is shown whole, in the question. */
const MIXES = { destination: "both" } as const;

/** Merges the server's entries into one file. `current` names those that now lead where the server says. */
export async function syncFile(
  round: Round,
  link: LaptopLink,
  served: MembersFile,
): Promise<{ outcome: FileOutcome; current: ReadonlySet<string> }> {
  const { settings, state, check, rewrite } = round;
  const { file: path, folder } = link;
  const inProject = folder !== undefined;
  const launch = (): string => (state.launch = launchFor(settings, state.launch)).command;
  const speller = spellerFor((name) => !inProject && served.ownSecrets.includes(name), launch);
  const wanted = new Map(served.entries.map(([name, entry]) => [name, speller.written(entry)]));
  const result = await reconcile({
    ...{ path, inProject, rewrite, followsOrder: inProject },
    recall: () => state.files[path] ?? { agreed: [] },
    remember(memory) {
      state.files[path] = memory;
      return round.save();
    },
    sides: (file, agreed) => laptopSides(round, link, served, { file, agreed, wanted: new Map(wanted) }),
    mayWrite: ({ questions }, { problem }) => !check && !(problem && questions.length > 0),
  });
  if (result.loss !== undefined) throw new ToolyardError("conflict", result.loss);

  const { questions, problems, notices, strangers } = result.sides;
  const valid = new Map([...result.entries].filter(([name, entry]) => !entryFault(name, entry, inProject))) as Entries;
  const leadsRight = ([name, entry]: [string, ServerEntry]): boolean =>
    sameValue(transportOf(entry), transportOf(wanted.get(name) ?? {}));
  const current = new Set([...valid].filter(leadsRight).map(([name]) => name));
  notices.push(...served.notices);
  if (inProject) {
    for (const name of strangers) notices.push(`"${name}" is not one of the project's entries, and is left as it is.`);
    notices.push(...secretAdvice({ served, entries: valid, current, environment: settings.environment, launch }));
    if ((await readFolderTrust(settings.agentDir, folder)).state !== "trusted") notices.push(UNTRUSTED);
  }
  const compared = Object.fromEntries([...result.entries].filter(([name]) => inProject || !strangers.has(name)));
  const inStep = result.state !== "behind" && sameValue(compared, Object.fromEntries(wanted));
  const written = result.state === "written";
  return { outcome: { file: path, written, inStep, questions, problems, notices }, current };
}

/** A laptop's policy: nothing goes to the server, only sync's own entries change, and transport fields need a yes. */
function laptopSides(
  { rewrite, approved }: SyncOptions,
  { file: path, folder }: LaptopLink,
  { ungranted, outputs, standIns }: MembersFile,
  { file, agreed, wanted }: { file: McpFile; agreed: Entries; wanted: Entries },
): Sides & Pick<FileOutcome, "questions" | "problems" | "notices"> & { strangers: Set<string> } {
  const inProject = folder !== undefined;
  const names = new Set([...wanted.keys(), ...agreed.keys()]);
  const strangers = new Set(file.entries.keys()).difference(names);
  const found = new Map([...file.entries].filter(([, entry]) => isJsonObject(entry))) as Entries;
  const [questions, problems, notices]: [Question[], string[], string[]] = [[], [], []];
  const refuse = (problem: string): false => (problems.push(problem), false);

  const mayChange = (name: string): boolean => {
    const [entry, current] = [wanted.get(name), found.get(name)];
    if (entry && entryFault(name, entry, inProject))
      return refuse(`The server sent an entry "${name}" that Pi would refuse. It was not written.`);
    if (file.entries.has(name) && !current && !rewrite)
      return refuse(`"${name}" is not a server's entry. ${TAKE_THEIRS}`);
    // A project's entries also arrive by git. In a person's own file, an entry that sync did not write stays theirs.
    if (!agreed.has(name) && !inProject && !rewrite && sameValue(current, entry)) return false;

    const base = rewrite ? current : agreed.get(name);
    const { theirs, conflicts } = mergeServer(asSide(base), asSide(entry), asSide(current), MIXES);
    const keys = conflicts.map((conflict) => ` (${conflictText(maskConflict(conflict), "there", "here")})`).join("");
    const changed = entry ? `was changed both here and on the server${current ? keys : ""}` : REMOVED_THERE;
    const clash = base ? changed : "is not the server's entry of that name";
    if (conflicts.length > 0) problems.push(`"${name}" ${clash}, and is kept. ${TAKE_THEIRS}`);
    else if (!sameValue(theirs?.entry, entry))
      notices.push(`"${name}" was ${current ? "edited" : "removed"} here, which is kept. ${TAKE_THEIRS}`);

    const [before, after] = [current && transportOf(current), theirs && transportOf(theirs.entry)];
    const id = entryDigest([path, name, after]);
    const [isUngranted, rules] = [ungranted.includes(name), outputs.find((output) => output.name === name)?.rules];
    if (entry && after && !isOverride(after) && !sameValue(before, after) && (isUngranted || !approved?.has(id))) {
      if (isUngranted) refuse(`"${name}" is held back: ${UNGRANTED}`);
      else questions.push({ id, file: path, server: name, before, after });
      if (!base || !agreed.has(name) || isOverride(base)) return false;
      // A tool that was hidden in the same edit is hidden now.
      wanted.set(name, withTransportOf(base, { ...entry, ...rules }));
    } else if (entry && after?.url !== entry.url) wanted.set(name, { ...entry, ...rules });
    if (base) agreed.set(name, base);
    else agreed.delete(name);
    return true;
  };
  const left = new Set([...strangers, ...[...names].filter((name) => !mayChange(name))]);
  return { wanted, standIns, found, left, choices: MIXES, strangers, questions, problems, notices };
}
