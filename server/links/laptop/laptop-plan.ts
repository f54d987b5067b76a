import { sameJson } from "../../agent-files/json-text.ts";
import { entryProblems, serverNameProblem } from "../../model/entry-rules.ts";
import { isOverride, type ServerEntry, TRANSPORT_FIELDS, transportOf, withChanges } from "../../model/server-entry.ts";
import { isJsonObject } from "../../model/tools.ts";
import { mergeServer, nextAgreed, type Side } from "../merge.ts";
import { entryDigest } from "./team-file.ts";

/** Transport fields that wait for a yes. */
export interface Question {
  /** Stands for exactly these fields of this server in this file, so that a yes covers nothing that was not shown. */
  id: string;
  file: string;
  server: string;
  before?: ServerEntry;
  after: ServerEntry;
}

export interface LaptopPlanInput {
  path: string;
  inProject: boolean;
  inFile: ReadonlyMap<string, unknown>;
  agreed: ReadonlyMap<string, ServerEntry>;
  wanted: ReadonlyMap<string, ServerEntry>;
  ungranted: readonly string[];
  approved: ReadonlySet<string>;
  /** A person asked for the server's version in place of their edits. */
  rewrite: boolean;
}

export interface LaptopPlan {
  entries: Map<string, unknown>;
  agreed: Map<string, ServerEntry>;
  questions: Question[];
  problems: string[];
  notices: string[];
  /** Whether the file, once written, still differs from the server's. */
  drifts: boolean;
}

const TAKE_THEIRS = "Take the server's version with: toolyard sync --rewrite";
const NO_TRANSPORT = Object.fromEntries(TRANSPORT_FIELDS.map((field) => [field, null]));

/** Works out what a file on a member's machine should hold. It reads and writes nothing. */
export function planLaptopFile(input: LaptopPlanInput): LaptopPlan {
  const { inFile, wanted, agreed, inProject } = input;
  const plan: LaptopPlan = {
    ...{ entries: new Map(), agreed: new Map() },
    ...{ questions: [], problems: [], notices: [], drifts: false },
  };
  for (const name of new Set([...wanted.keys(), ...inFile.keys(), ...agreed.keys()])) {
    const isKnown = wanted.has(name) || agreed.has(name);
    const { entry, base } = isKnown ? planEntry(input, name, plan) : { entry: inFile.get(name), base: undefined };
    if (entry !== undefined) plan.entries.set(name, entry);
    if (base) plan.agreed.set(name, base);
    if (!isKnown && inProject)
      plan.notices.push(`"${name}" is not one of the project's entries, and is left as it is.`);
    if ((isKnown || inProject) && !sameJson(entry, wanted.get(name))) plan.drifts = true;
  }
  return plan;
}

function planEntry(input: LaptopPlanInput, name: string, plan: LaptopPlan): { entry: unknown; base: Side } {
  const { path, inProject, rewrite } = input;
  const [found, wanted, agreed] = [input.inFile.get(name), input.wanted.get(name), input.agreed.get(name)];
  const leave = (problem: string): { entry: unknown; base: Side } => {
    plan.problems.push(problem);
    return { entry: found, base: agreed };
  };
  if (wanted && (serverNameProblem(name) || Object.keys(entryProblems(wanted, { inProject })).length > 0))
    return leave(`The server sent an entry "${name}" that Pi would refuse. It was not written.`);
  const current: Side = isJsonObject(found) ? found : undefined;
  if (found !== undefined && !current && !rewrite) return leave(`"${name}" is not a server's entry. ${TAKE_THEIRS}`);
  // A project's entries also arrive by git. In a person's own file, an entry that sync did not write stays theirs.
  if (!agreed && !inProject && !rewrite && sameJson(current, wanted)) return { entry: found, base: undefined };

  const merged = rewrite ? { file: wanted, conflicts: false } : mergeServer(agreed, wanted, current);
  if (merged.conflicts) {
    const how = agreed ? "was changed both here and on the server" : "is not the server's entry of that name";
    plan.problems.push(`"${name}" ${how}, and is kept. ${TAKE_THEIRS}`);
  } else if (!sameJson(merged.file, wanted))
    plan.notices.push(`"${name}" was ${current ? "edited" : "removed"} here, which is kept. ${TAKE_THEIRS}`);

  let entry = merged.file;
  const [before, after] = [current && transportOf(current), entry && transportOf(entry)];
  if (entry && after && !sameJson(before ?? {}, after) && !isOverride(entry)) {
    const id = entryDigest([path, name, after]);
    const isUngranted = input.ungranted.includes(name);
    if (isUngranted)
      plan.problems.push(
        `"${name}" is held back: you have not granted it your secrets as it is now. See Secrets in Toolyard.`,
      );
    else if (!input.approved.has(id)) plan.questions.push({ id, file: path, server: name, before, after });
    if (isUngranted || !input.approved.has(id)) {
      if (!current || isOverride(current)) return { entry: found, base: agreed };
      // A tool that was hidden in the same edit is hidden now.
      entry = withChanges(entry, { ...NO_TRANSPORT, ...before });
    }
  }
  return { entry, base: nextAgreed(agreed, wanted, entry) };
}
