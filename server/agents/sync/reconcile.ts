import { hash } from "node:crypto";
import { z } from "zod";
import { rewriteJson } from "../../files/json-text.ts";
import { type McpFile, readMcpFile, textWithEntries } from "../pi/mcp-file.ts";
import type { Replacement } from "../../files/text-file.ts";
import { entryProblems, serverNameProblem } from "../../domain/entry-rules.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { type Choices, type Conflict, mergeServer, nextAgreed, sameValue, type Side } from "../../domain/merge.ts";
import { maskEntry } from "../../domain/secrets.ts";
import type { ServerEntry } from "../../domain/server-entry.ts";
import { assertInsideProject } from "./project-folder.ts";
import { anyObject } from "../../store/kind.ts";

const TRIES_MAX = 5;

export type Entries = Map<string, ServerEntry>;

/** What is remembered of one file between rounds. */
const entriesSchema = z.array(z.tuple([z.string(), anyObject<ServerEntry>()]));

export const fileMemorySchema = z.object({
  /** The last version of each entry on which the file and Toolyard agreed, as the file spells it. */
  agreed: entriesSchema,
  /** What `agreed` becomes once the file has this digest. It is saved first, so that a crash loses nothing. */
  next: z.object({ digest: z.string(), agreed: entriesSchema }).optional(),
  /** The file as it would be without its stand-ins, so that the entries behind them come back as they were typed. */
  layout: z.object({ text: z.string(), standIns: z.array(z.string()) }).optional(),
});

export type FileMemory = z.infer<typeof fileMemorySchema>;

/** What becomes of one name: its entry in the file, and the agreed version once the file holds that. */
export interface Outcome {
  entry?: ServerEntry;
  agreed?: ServerEntry;
}

export interface Sides {
  /** Any other entry stays as it is. */
  outcomes: ReadonlyMap<string, Outcome>;
  /** The names under which the file does not get a server's own entry. */
  standIns: string[];
  /** The file is not to be written now. */
  isHeld: boolean;
}

/** All that differs between the owner's file, a project's file and the files on a laptop. */
export interface FilePolicy<S extends Sides> {
  path: string;
  inProject: boolean;
  /** A person asked for a lost or broken file to be written again. */
  rewrite?: boolean;
  /** A file that nobody has laid out takes the order of the outcomes. */
  followsOrder?: boolean;
  recall(file: McpFile): FileMemory;
  remember(memory: FileMemory): Promise<void>;
  /** What it changes in `agreed` is remembered, whether or not the file is written. */
  sides(file: McpFile, agreed: Entries): S | Promise<S>;
  /** Resolves to false when the file is no longer as it was read. */
  write(replacement: Replacement, sides: S, file: McpFile): Promise<boolean>;
}

export type Reconciled<S> =
  | { file: McpFile; loss: string }
  | { loss?: undefined; sides: S; entries: ReadonlyMap<string, unknown>; state: "in-step" | "behind" | "written" };

export const asSide = (entry: ServerEntry | undefined): Side => entry && { entry, options: {} };

/** Why Pi would refuse an entry. It is empty when Pi would not. */
export function entryFault(name: string, entry: unknown, inProject: boolean): string {
  return serverNameProblem(name) ?? invalidFields(entryProblems(entry, { inProject })).message.replaceAll("\n", " ");
}

/** Brings Toolyard's changes into one entry. Where the file has changed the same key, it keeps its own value. */
export function mergeEntry(
  versions: [agreed?: ServerEntry, wanted?: ServerEntry, found?: ServerEntry],
  choices?: Choices,
): Outcome & { conflicts: Conflict[] } {
  const [base, ours, found] = versions.map(asSide);
  const { theirs, conflicts } = sameValue(base, found)
    ? { theirs: ours, conflicts: [] }
    : mergeServer(base, ours, found, choices);
  const agreed = conflicts.length > 0 ? nextAgreed(base, ours, theirs) : ours;
  return { entry: theirs?.entry, agreed: agreed?.entry, conflicts };
}

/** Reads a file, asks the policy what it should hold, and replaces it if it is still as it was read. */
export async function reconcile<S extends Sides>(policy: FilePolicy<S>): Promise<Reconciled<S>> {
  const { path, inProject } = policy;
  for (let tries = 0; tries < TRIES_MAX; tries++) {
    if (inProject) assertInsideProject(path);
    const file = readMcpFile(path);
    const { next, layout, ...memory } = policy.recall(file);
    const agreed = new Map(next && next.digest === hash("sha256", file.text ?? "") ? next.agreed : memory.agreed);
    const loss = lossOf(path, file, agreed);
    if (loss && !policy.rewrite) return { file, loss };
    if (loss) agreed.clear();

    const sides = await policy.sides(file, agreed);
    const outcomes = [...sides.outcomes];
    const entries = new Map(withOutcomes(file.entries, outcomes, "entry"));
    const isBehind = Boolean(loss) || !sameValue(Object.fromEntries(entries), Object.fromEntries(file.entries));
    const reached = outcomes.filter(([name, { entry }]) => sameValue(entry, file.entries.get(name)));
    const unwritten = { agreed: withOutcomes(agreed, reached, "agreed"), next: undefined, layout };
    if (!isBehind || sides.isHeld) {
      await policy.remember(unwritten);
      return { sides, entries, state: isBehind ? "behind" : "in-step" };
    }

    const isRedone = policy.followsOrder && !file.problem && [file.text, layout?.text].every(isPlain);
    const text = textWithEntries(isRedone ? { ...file, text: undefined } : file, entries, layout?.text);
    const written = { agreed: withOutcomes(agreed, outcomes, "agreed"), layout: nextLayout(path, file, layout, sides) };
    const pending = { digest: hash("sha256", text), agreed: written.agreed };
    await policy.remember({ ...unwritten, next: pending, layout: written.layout ?? layout });
    const isPrivate = outcomes.some(([, { agreed = {} }]) => !sameValue(maskEntry(agreed), agreed));
    if (!(await policy.write({ expected: file.text, text, isPrivate }, sides, file))) continue;
    await policy.remember({ ...written, next: undefined });
    return { sides, entries, state: "written" };
  }
  throw new ToolyardError("conflict", `Another program keeps changing ${path}.`);
}

function withOutcomes<T>(
  old: ReadonlyMap<string, T>,
  outcomes: [string, Outcome][],
  part: keyof Outcome,
): [string, T | ServerEntry][] {
  const names = new Set(outcomes.map(([name]) => name));
  const laid = outcomes.flatMap(([name, { [part]: entry }]): FileMemory["agreed"] => (entry ? [[name, entry]] : []));
  return [...laid, ...[...old].filter(([name]) => !names.has(name))];
}

function nextLayout(path: string, file: McpFile, old: FileMemory["layout"], { standIns }: Sides): FileMemory["layout"] {
  if (standIns.length === 0 || file.problem || file.text === undefined) return undefined;
  const own = [...file.entries].filter(([name]) => !old?.standIns.includes(name));
  const entries = new Map([...(old ? readMcpFile(path, old.text).entries : []), ...own]);
  return { text: textWithEntries(file, entries, old?.text), standIns };
}

function isPlain(text: string | undefined): boolean {
  return text === undefined || text === rewriteJson(undefined, readMcpFile("", text).document);
}

function lossOf(path: string, { problem, document, text }: McpFile, agreed: Entries): string | false {
  const isMissing = agreed.size > 0 && !Object.hasOwn(document, "mcpServers");
  const cause = problem ?? (isMissing && `${path} ${text === undefined ? "is gone" : 'has no "mcpServers"'}.`);
  return (
    cause && `${cause} No server was removed. Fix the file, or have it written again with: toolyard sync --rewrite`
  );
}
