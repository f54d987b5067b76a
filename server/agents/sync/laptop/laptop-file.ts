import { readFolderTrust } from "../../pi/pi-trust.ts";
import { ToolyardError } from "../../../domain/errors.ts";
import { sameValue } from "../../../domain/merge.ts";
import { type ServerEntry, transportOf } from "../../../domain/server-entry.ts";
import type { Settings } from "../../../domain/settings.ts";
import { interpolatedValues, variablesIn } from "../../../domain/values.ts";
import { replaceTextFile } from "../../../files/text-file.ts";
import { UNTRUSTED } from "../project-folder.ts";
import { type Entries, entryFault, reconcile } from "../reconcile.ts";
import { AS_TYPED, launchFor, spellerFor } from "../secret-commands.ts";
import type { LaptopState } from "./laptop-home.ts";
import { type FileOutcome, laptopSides, type Question, type SyncOptions } from "./laptop-sides.ts";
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

/** Merges the server's entries into one file. `current` names those that now lead where the server says. */
export async function syncFile(
  round: Round,
  { file: path, folder }: LaptopLink,
  served: MembersFile,
): Promise<{ outcome: FileOutcome; current: ReadonlySet<string> }> {
  const { settings, state, rewrite } = round;
  const inProject = folder !== undefined;
  const launch = (): string => (state.launch = launchFor(settings, state.launch)).command;
  const speller = inProject ? AS_TYPED : spellerFor((name) => served.ownSecrets.includes(name), launch);
  const wanted = new Map(served.entries.map(([name, entry]) => [name, speller.written(entry)]));
  const memory = (state.files[path] ??= { agreed: [] });
  const identities = new Map(memory.identities);
  const result = await reconcile({
    ...{ path, inProject, rewrite, followsOrder: inProject },
    recall: () => memory,
    remember: (changes) => (Object.assign(memory, changes), round.save()),
    sides: (file, agreed) => laptopSides({ ...round, path, inProject, served, wanted, agreed, file, identities }),
    write: (replacement) => replaceTextFile(path, replacement),
  });
  if (result.loss !== undefined) throw new ToolyardError("conflict", result.loss);

  const outcome = result.sides.remarks;
  const { questions, notices } = outcome;
  const agreed = new Map(memory.agreed);
  if (result.state !== "behind") memory.identities = result.sides.identities.filter(([name]) => agreed.has(name));
  // An entry is also agreed when git has brought it, or when the file holds the person's edit of it. That is no yes.
  const programs = [...(inProject ? agreed : [])].flatMap(([server, entry]): Question[] =>
    entry.command === undefined
      ? []
      : [{ id: questionId(path, server, entry), file: path, server, after: transportOf(entry) }],
  );
  const hasYes = ({ id }: Question): boolean => Boolean(memory.mayRun?.includes(id) || round.approved?.has(id));
  if (programs.length > 0) memory.mayRun = programs.filter(hasYes).map(({ id }) => id);
  const offers = programs.filter((it) => !hasYes(it) && !questions.some(({ server }) => server === it.server));
  if (offers.length > 0) outcome.offers = offers;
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
    notices.push(...secretAdvice(settings, served, valid, current, launch));
    if ((await readFolderTrust(settings.agentDir, folder)).state !== "trusted") notices.push(UNTRUSTED);
  }
  const compared = Object.fromEntries([...result.entries].filter(([name]) => inProject || !strangers.has(name)));
  const inStep = result.state !== "behind" && sameValue(compared, Object.fromEntries(wanted));
  return { outcome: { ...outcome, inStep, written: result.state === "written" }, current };
}

/** The variables that Pi reads for an entry from its own environment. */
export function variablesOf(entry: ServerEntry): string[] {
  return [...new Set(interpolatedValues(entry).flatMap(({ value }) => variablesIn(value)))];
}

/** A project's file can only say `${NAME}`, which Pi takes from its environment. This says what to do for each. */
function secretAdvice(
  settings: Settings,
  served: MembersFile,
  entries: Entries,
  current: Set<string>,
  launch: () => string,
): string[] {
  const uses = [...entries].flatMap(([server, entry]) => variablesOf(entry).map((name) => ({ server, name })));
  return [...Map.groupBy(uses, ({ name }) => name)].flatMap(([name, users]) => {
    const list = (some: typeof users): string => some.map(({ server }) => `"${server}"`).join(", ");
    const isStored = served.ownSecrets.includes(name);
    // Every entry that names a variable gets it, so one without a grant is enough to withhold the advice.
    const ungranted = users.filter(({ server }) => !current.has(server) || served.ungranted.includes(server));
    if (isStored && ungranted.length > 0)
      return `If ${name} is exported, Pi gives it to ${list(ungranted)}, which you have not allowed. Check the entry, and Secrets in Toolyard.`;
    if (settings.environment[name]) return [];
    const needs = `Pi needs the variable ${name} for ${list(users)}.`;
    if (isStored)
      return `${needs} In the shell that starts Pi, run: export ${name}="$(${launch()} secret get ${name})"`;
    const shared = served.sharedSecrets.includes(name)
      ? " The project's shared value reaches only servers that go through Toolyard."
      : "";
    return `${needs}${shared} Export your own in the shell that starts Pi, or store it with: toolyard secret set ${name}`;
  });
}
