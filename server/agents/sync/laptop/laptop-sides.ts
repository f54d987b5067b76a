import type { McpFile } from "../../pi/mcp-file.ts";
import { conflictText, maskConflict } from "../../../domain/conflicts.ts";
import { type Choices, sameValue } from "../../../domain/merge.ts";
import { isOverride, type ServerEntry, transportOf, withTransportOf } from "../../../domain/server-entry.ts";
import { isJsonObject } from "../../../domain/tools.ts";
import { type Entries, entryFault, mergeEntry, type Outcome, type Sides } from "../reconcile.ts";
import { type MembersFile, questionId } from "./team-file.ts";

export interface SyncOptions {
  /** Change nothing. */
  check?: boolean;
  rewrite?: boolean;
  /** By server, how its conflicts are to be settled. */
  choose?: ReadonlyMap<string, Choices>;
  /** The ids of the questions that a person has said yes to. */
  approved?: ReadonlySet<string>;
}

/** A name and transport fields that wait for a yes. */
export interface Question {
  /** Stands for exactly these fields of this server in this file, so that a yes covers nothing that was not shown. */
  id: string;
  file: string;
  server: string;
  /** The name that the file has it under. */
  from?: string;
  before?: ServerEntry;
  after: ServerEntry;
}

export interface FileOutcome {
  file: string;
  written: boolean;
  inStep: boolean;
  questions: Question[];
  problems: string[];
  notices: string[];
  /** Programs that need no change to the file, but that `toolyard stdio` starts only after a yes. */
  offers?: Question[];
}

/** An outcome with nothing to say yet. */
export function outcomeOf(file: string, known?: Partial<FileOutcome>): FileOutcome {
  return { file, written: false, inStep: false, questions: [], problems: [], notices: [], ...known };
}

interface Reading extends SyncOptions {
  path: string;
  inProject: boolean;
  served: MembersFile;
  wanted: Entries;
  agreed: Entries;
  file: McpFile;
  /** Which server each agreed entry is. */
  identities: ReadonlyMap<string, string>;
}

/** One server, under its name in the file and its name in Toolyard. */
type Pair = { from?: string; name: string } | { from: string; name?: undefined };

/** What becomes of it once it may change, and what until then. */
type Step = Pair & { outcome?: Outcome; meanwhile?: Outcome };

const TAKE_THEIRS = "To take Toolyard's version, run: toolyard sync --rewrite";
/** A destination that is part the server's and part the person's is shown whole, in the question. */
const MIXES = { destination: "both" } as const;

/** A laptop's policy: nothing goes to the server, only sync's own entries change, and transport fields need a yes. */
export function laptopSides(reading: Reading): Sides & { remarks: FileOutcome; identities: [string, string][] } {
  const remarks = outcomeOf(reading.path);
  const steps: Step[] = pairsOf(reading).map((pair) => ({ ...pair, ...stepFor(reading, pair, remarks) }));
  const byOldName = new Map(steps.map((step) => [step.from, step]));
  // A name is not free while the server that had it waits, or stays for an edit.
  const isBlocked = ({ name, from, outcome }: Step): boolean => {
    const holder = outcome && name !== undefined && name !== from && byOldName.get(name);
    return holder ? !holder.outcome || (!holder.name && holder.outcome.entry !== undefined) : false;
  };
  for (let step; (step = steps.find(isBlocked));) step.outcome = undefined;

  const outcomes = new Map<string, Outcome>();
  for (const { from, name, outcome, meanwhile } of steps) {
    const inPlace = outcome && name ? {} : (outcome ?? meanwhile);
    if (from && inPlace && !outcomes.has(from)) outcomes.set(from, inPlace);
    if (name && outcome) outcomes.set(name, outcome);
  }
  const { standIns, identities } = reading.served;
  const arrived = new Set(steps.flatMap(({ name, outcome }) => (outcome ? name : [])));
  const now = new Map([...reading.identities, ...identities.filter(([name]) => arrived.has(name))]);
  const isHeld = reading.check || (reading.file.problem !== undefined && remarks.questions.length > 0);
  return { remarks, outcomes, standIns, isHeld, identities: [...now] };
}

/** A server is found by its identity, or else by its name. What git has brought under a name is taken to belong there. */
function pairsOf({ served, wanted, agreed, file, identities }: Reading): Pair[] {
  const byIdentity = new Map([...agreed.keys()].map((name) => [identities.get(name) ?? name, name]));
  const hasArrived = (name: string): boolean =>
    file.entries.has(name) && (!agreed.has(name) || sameValue(file.entries.get(name), wanted.get(name)));
  const oldNames = new Map<string, string>();
  for (const [name, identity] of served.identities) {
    const old = identities.get(name) === identity ? name : byIdentity.get(identity);
    if (old && wanted.has(name) && (old === name || !hasArrived(name))) oldNames.set(name, old);
  }
  const taken = new Set(oldNames.values());
  const isAnothers = (name: string): boolean =>
    taken.has(name) ||
    (identities.has(name) &&
      !hasArrived(name) &&
      !sameValue(transportOf(agreed.get(name) ?? {}), transportOf(wanted.get(name) ?? {})));
  const pairs = [...wanted.keys()].map((name) => ({
    name,
    from: oldNames.get(name) ?? (isAnothers(name) ? undefined : name),
  }));
  const removed = new Set(agreed.keys()).difference(new Set(pairs.map(({ from }) => from)));
  return [...pairs, ...[...removed].map((from) => ({ from }))];
}

function stepFor(reading: Reading, pair: Pair, remarks: FileOutcome): Pick<Step, "outcome" | "meanwhile"> {
  const { path, inProject, served, wanted, agreed, file, rewrite, approved, choose } = reading;
  const [{ from = "" }, name] = [pair, pair.name ?? pair.from];
  const [entry, was, inFile] = [wanted.get(pair.name ?? ""), agreed.get(from), pair.from && file.entries.get(from)];
  const current = isJsonObject(inFile) ? inFile : undefined;
  const refuse = (problem: string): object => (remarks.problems.push(problem), {});
  if (entry && entryFault(name, entry, inProject))
    return refuse(`Toolyard sent an entry "${name}" that Pi would refuse. It was not written.`);
  if (inFile !== current && !rewrite) return refuse(`"${from}" is not a valid entry. ${TAKE_THEIRS}`);
  // A project's entries also arrive by git. In a person's own file, an entry that sync did not write stays theirs.
  if (!was && !inProject && !rewrite && sameValue(current, entry)) return {};

  const base = rewrite ? current : was;
  // As on the host, choices count once they settle all of a server's conflicts.
  const merge = (version: ServerEntry | undefined): ReturnType<typeof mergeEntry> => {
    const chosen = mergeEntry([base, version, current], { ...choose?.get(name), ...MIXES });
    if (chosen.conflicts.length === 0) return chosen;
    const open = mergeEntry([base, version, current], MIXES);
    return { ...open, conflicts: [...open.conflicts, ...chosen.conflicts] };
  };
  const merged = merge(entry);
  const keys = new Map(merged.conflicts.map((it) => [it.key, conflictText(maskConflict(it), "in Toolyard", "here")]));
  const clash = !base
    ? "is not the server that Toolyard has under that name"
    : current && entry
      ? `was changed both here and in Toolyard (${[...keys.values()].join("; ")})`
      : "was edited on one side and removed on the other";
  const flags = [...keys.keys()].map((key) => `'${name}:${key}=file|toolyard'`).join(" ");
  if (keys.size > 0) refuse(`"${name}" ${clash}. Yours stays until you run: toolyard sync --choose ${flags}`);
  else if (!sameValue(merged.entry, entry))
    remarks.notices.push(`"${name}" was ${current ? "edited" : "removed"} here, and stays that way. ${TAKE_THEIRS}`);
  if (!entry) return { outcome: merged };

  const native = { ...entry, ...served.outputs.find((output) => output.name === name)?.rules };
  // A tool that was hidden in the same edit is hidden now.
  const meanwhile = base && was && !isOverride(base) ? merge(withTransportOf(base, native)) : undefined;
  const [before, after] = [current, merged.entry].map((it) => it && transportOf(it));
  const [id, isUngranted] = [questionId(path, name, after), served.ungranted.includes(name)];
  if (!after || isOverride(after) || (from === name && sameValue(before, after)) || (approved?.has(id) && !isUngranted))
    return { outcome: after?.url === entry.url ? merged : merge(native), meanwhile };
  if (isUngranted)
    refuse(`"${name}" is held back, because you have not granted it your secrets. Do that under Secrets in Toolyard.`);
  else remarks.questions.push({ id, file: path, server: name, from: pair.from, before, after });
  return { meanwhile };
}
