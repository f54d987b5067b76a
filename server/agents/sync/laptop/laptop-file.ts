import type { McpFile } from "../../pi/mcp-file.ts";
import { readFolderTrust } from "../../pi/pi-trust.ts";
import { conflictText, maskConflict } from "../../../domain/conflicts.ts";
import { ToolyardError } from "../../../domain/errors.ts";
import { type Choices, sameValue } from "../../../domain/merge.ts";
import { isOverride, type ServerEntry, transportOf, withTransportOf } from "../../../domain/server-entry.ts";
import type { Settings } from "../../../domain/settings.ts";
import { isJsonObject } from "../../../domain/tools.ts";
import { UNTRUSTED } from "../project-folder.ts";
import { type Entries, entryFault, mergeEntry, type Outcome, reconcile, type Sides } from "../reconcile.ts";
import { launchFor, spellerFor } from "../secret-commands.ts";
import type { LaptopState } from "./laptop-home.ts";
import { secretAdvice } from "./secret-advice.ts";
import { entryDigest, type MembersFile } from "./team-file.ts";

export interface SyncOptions {
  /** Change nothing. */
  check?: boolean;
  rewrite?: boolean;
  /** By server, how its conflicts are to be settled. */
  choose?: ReadonlyMap<string, Choices>;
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
  /** The name that the file has it under. */
  from: string;
  before?: ServerEntry;
  after: ServerEntry;
}

const TAKE_THEIRS = "To take Toolyard's version, run: toolyard sync --rewrite";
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
  const identities = new Map(state.files[path]?.identities);
  const result = await reconcile({
    ...{ path, inProject, rewrite, followsOrder: inProject },
    recall: () => state.files[path] ?? { agreed: [] },
    remember(memory) {
      const waiting = memory.agreed.flatMap(([name]) => (wanted.has(name) ? [] : [name]));
      state.files[path] = {
        ...memory,
        identities: [...[...identities].filter(([name]) => waiting.includes(name)), ...served.identities],
      };
      return round.save();
    },
    sides: (file, agreed) => laptopSides(round, link, served, { file, agreed, wanted, identities }),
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
    for (const name of strangers)
      notices.push(`"${name}" is not one of the project's servers, so sync leaves it alone.`);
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
  { rewrite, approved, choose }: SyncOptions,
  { file: path, folder }: LaptopLink,
  { ungranted, outputs, standIns, ...served }: MembersFile,
  {
    file,
    agreed,
    wanted,
    identities,
  }: { file: McpFile; agreed: Entries; wanted: Entries; identities: Map<string, string> },
): Sides & Pick<FileOutcome, "questions" | "problems" | "notices"> & { strangers: Set<string> } {
  const inProject = folder !== undefined;
  const names = new Set([...wanted.keys(), ...agreed.keys()]);
  const strangers = new Set(file.entries.keys()).difference(names);
  const [questions, problems, notices]: [Question[], string[], string[]] = [[], [], []];
  const outcomes = new Map<string, Outcome>();
  const gone = new Map(
    [...agreed.keys()].flatMap((name) => (wanted.has(name) ? [] : [[identities.get(name) ?? name, name] as const])),
  );
  const oldNames = new Map<string, string>();
  for (const [name, identity] of served.identities) {
    const old = wanted.has(name) && !agreed.has(name) && !file.entries.has(name) && gone.get(identity);
    if (old && names.delete(old)) oldNames.set(name, old);
  }

  for (const name of names) {
    const from = oldNames.get(name) ?? name;
    const [entry, inFile] = [wanted.get(name), file.entries.get(from)];
    const current = isJsonObject(inFile) ? inFile : undefined;
    const fault =
      entry && entryFault(name, entry, inProject)
        ? `Toolyard sent an entry "${name}" that Pi would refuse. It was not written.`
        : inFile !== current && !rewrite && `"${from}" is not a valid entry. ${TAKE_THEIRS}`;
    if (fault) problems.push(fault);
    // A project's entries also arrive by git. In a person's own file, an entry that sync did not write stays theirs.
    if (fault || (!agreed.has(from) && !inProject && !rewrite && sameValue(current, entry))) continue;

    const base = rewrite ? current : agreed.get(from);
    // As on the host, choices count once they settle all of a server's conflicts.
    const merge = (version: ServerEntry | undefined): ReturnType<typeof mergeEntry> => {
      const chosen = mergeEntry([base, version, current], { ...choose?.get(name), ...MIXES });
      if (chosen.conflicts.length === 0) return chosen;
      const open = mergeEntry([base, version, current], MIXES);
      return { ...open, conflicts: [...open.conflicts, ...chosen.conflicts] };
    };
    const merged = merge(entry);
    const keys = new Map(merged.conflicts.map((it) => [it.key, conflictText(maskConflict(it), "in Toolyard", "here")]));
    const both =
      current && entry
        ? `was changed both here and in Toolyard (${[...keys.values()].join("; ")})`
        : "was edited on one side and removed on the other";
    const flags = [...keys.keys()].map((key) => `'${name}:${key}=file|toolyard'`).join(" ");
    if (keys.size > 0)
      problems.push(
        `"${name}" ${base ? both : "is not the server that Toolyard has under that name"}. Yours stays until you run: toolyard sync --choose ${flags}`,
      );
    else if (!sameValue(merged.entry, entry))
      notices.push(`"${name}" was ${current ? "edited" : "removed"} here, and stays that way. ${TAKE_THEIRS}`);

    const [before, after] = [current, merged.entry].map((it) => it && transportOf(it));
    const id = entryDigest([path, name, after]);
    const [isUngranted, rules] = [ungranted.includes(name), outputs.find((output) => output.name === name)?.rules];
    const needsYes = entry && after && !isOverride(after) && (from !== name || !sameValue(before, after));
    if (needsYes && (isUngranted || !approved?.has(id))) {
      if (isUngranted)
        problems.push(
          `"${name}" is held back, because you have not granted it your secrets. Do that under Secrets in Toolyard.`,
        );
      else questions.push({ id, file: path, server: name, from, before, after });
      // A tool that was hidden in the same edit is hidden now.
      if (base && agreed.has(from) && !isOverride(base))
        outcomes.set(from, merge(withTransportOf(base, { ...entry, ...rules })));
    } else outcomes.set(from, {}).set(name, entry && after?.url !== entry.url ? merge({ ...entry, ...rules }) : merged);
  }
  return { outcomes, standIns, strangers, questions, problems, notices };
}
