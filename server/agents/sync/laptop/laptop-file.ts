import { readFolderTrust } from "../../pi/pi-trust.ts";
import { ToolyardError } from "../../../domain/errors.ts";
import { sameValue } from "../../../domain/merge.ts";
import { type ServerEntry, transportOf } from "../../../domain/server-entry.ts";
import type { Settings } from "../../../domain/settings.ts";
import { UNTRUSTED } from "../project-folder.ts";
import { type Entries, entryFault, reconcile } from "../reconcile.ts";
import { launchFor, spellerFor } from "../secret-commands.ts";
import type { LaptopState } from "./laptop-home.ts";
import { laptopSides, type Question, type Remarks, type SyncOptions } from "./laptop-sides.ts";
import { secretAdvice } from "./secret-advice.ts";
import { type MembersFile, questionId } from "./team-file.ts";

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

export interface FileOutcome extends Remarks {
  file: string;
  written: boolean;
  inStep: boolean;
  /** Programs that need no change to the file, but that `toolyard stdio` starts only after a yes. */
  offers?: Question[];
}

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
  const { identities = [], mayRun } = state.files[path] ?? {};
  const result = await reconcile({
    ...{ path, inProject, rewrite, followsOrder: inProject },
    recall: () => state.files[path] ?? { agreed: [] },
    remember(memory) {
      state.files[path] = { ...memory, identities, mayRun };
      return round.save();
    },
    sides: ({ entries: found }, agreed) =>
      laptopSides({ ...round, path, inProject, served, wanted, agreed, found, identities: new Map(identities) }),
    mayWrite: ({ questions }, { problem }) => !check && !(problem && questions.length > 0),
  });
  if (result.loss !== undefined) throw new ToolyardError("conflict", result.loss);

  const { questions, problems, notices } = result.sides;
  const memory = state.files[path] ?? { agreed: [] };
  const agreed = new Map(memory.agreed);
  if (result.state !== "behind") memory.identities = result.sides.identities.filter(([name]) => agreed.has(name));
  // An entry is also agreed when git has brought it, or when the file holds the person's edit of it. That is no yes.
  const programs = [...(inProject ? agreed : [])].flatMap(([server, entry]): Question[] =>
    entry.command === undefined
      ? []
      : [{ id: questionId(path, server, entry), file: path, server, after: transportOf(entry) }],
  );
  const hasYes = ({ id }: Question): boolean => Boolean(mayRun?.includes(id) || round.approved?.has(id));
  if (programs.length > 0) memory.mayRun = programs.filter(hasYes).map(({ id }) => id);
  const offers = programs.filter((it) => !hasYes(it) && !questions.some(({ server }) => server === it.server));
  await round.save();
  const strangers = new Set(result.entries.keys()).difference(wanted).difference(agreed);
  const valid = new Map([...result.entries].filter(([name, entry]) => !entryFault(name, entry, inProject))) as Entries;
  const leadsRight = ([name, entry]: [string, ServerEntry]): boolean =>
    sameValue(transportOf(entry), transportOf(wanted.get(name) ?? {}));
  const current = new Set([...valid].filter(leadsRight).map(([name]) => name));
  notices.push(...served.notices);
  if (inProject) {
    for (const name of strangers)
      notices.push(`"${name}" is not one of the project's servers, so sync leaves it alone.`);
    notices.push(...secretAdvice({ served, entries: valid, current, environment: settings.environment, launch }));
    if ((await readFolderTrust(settings.agentDir, folder)).state !== "trusted") notices.push(UNTRUSTED);
  }
  const compared = Object.fromEntries([...result.entries].filter(([name]) => inProject || !strangers.has(name)));
  const inStep = result.state !== "behind" && sameValue(compared, Object.fromEntries(wanted));
  const written = result.state === "written";
  return {
    outcome: { file: path, written, inStep, questions, problems, notices, ...(offers.length > 0 && { offers }) },
    current,
  };
}
