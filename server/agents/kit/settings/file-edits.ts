import { isDeepStrictEqual } from "node:util";
import { applyPatch, createPatch } from "diff";
import { z } from "zod";
import { attempt, messageOf, ToolyardError } from "../../../domain/errors.ts";
import { isJsonObject, type JsonObject } from "../../../domain/tools.ts";
import { type ConfigFile, listAt, syntaxOf, valueAt } from "./config-file.ts";
import { foldBulk } from "./json-bulk.ts";
import { withItem, withoutItem } from "./json-syntax.ts";
import type { KeyPath } from "./syntax.ts";

/** Sets a member, adds an item to a list, or with neither removes the member. */
export interface Edit {
  path: KeyPath;
  value?: unknown;
  item?: string;
}

/** A member that was cut out, an item that was added, or with neither a member that was added. */
const step = z.object({
  path: z.array(z.string()),
  cut: z.object({ source: z.string(), next: z.string().optional() }).optional(),
  item: z.string().optional(),
  /** What the member was set to. One that somebody has changed since is theirs, and stays. */
  value: z.unknown().optional(),
});

/** What it takes to undo the edits of one file. */
export const undoSchema = z.object({
  steps: z.array(step),
  /** From each edited text back to the one before, the latest last. Both are without their bulk. */
  patches: z.array(z.string()),
});
export type Undo = z.infer<typeof undoSchema>;

/** What a document says, without the empty parents that an edit may make or leave. */
function meaningOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(meaningOf) : undefined;
  if (!isJsonObject(value)) return value;
  const members = Object.entries(value)
    .map(([key, inner]) => [key, meaningOf(inner)] as const)
    .filter(([, inner]) => inner !== undefined);
  return members.length > 0 ? new Map(members) : undefined;
}

function withValue(parent: unknown, [key, ...rest]: KeyPath, value: unknown): unknown {
  return key === undefined ? value : { ...(parent as JsonObject), [key]: withValue(valueAt(parent, key), rest, value) };
}

function says(path: string, text: string, document: unknown): boolean {
  return attempt(() => isDeepStrictEqual(meaningOf(syntaxOf(path).parse(text)), meaningOf(document))) ?? false;
}

function explained<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ToolyardError)) throw error;
    throw new ToolyardError("conflict", `${path} cannot be edited. ${messageOf(error)}`);
  }
}

/** The new text is parsed again, and refused unless it says exactly what the edits meant. */
export function editFile({ path: file, text: before = "" }: ConfigFile, edits: Edit[]): Undo & { text: string } {
  const syntax = syntaxOf(file);
  const steps: Undo["steps"] = [];
  const folded = foldBulk(before);
  let { text } = folded;
  let meant: unknown = syntax.parse(text);
  const remove = (paths: KeyPath[]): void => {
    const there = paths.filter((path) => valueAt(meant, ...path) !== undefined);
    const { text: rest, cuts } = syntax.cut(text, there);
    text = rest;
    steps.push(...cuts);
    for (const path of there) meant = withValue(meant, path, undefined);
  };
  explained(file, () => {
    const isRemoval = ({ value, item }: Edit): boolean => (item ?? value) === undefined;
    for (const { path, value, item } of edits.filter((edit) => !isRemoval(edit))) {
      if (item === undefined) remove([path]);
      text = item === undefined ? syntax.add(text, path, value) : withItem(text, path, item);
      steps.push({ path, item, value });
      meant = withValue(meant, path, item === undefined ? value : [...listAt(meant, ...path), item]);
    }
    // Last, so that a new member takes on their layout.
    remove(edits.filter(isRemoval).map(({ path }) => path));
    if (!says(file, text, meant))
      throw new ToolyardError(
        "invalid_input",
        "A name is written twice in it, or its servers are in one inline table.",
      );
  });
  return {
    text: folded.unfold(text),
    steps,
    patches: [createPatch("", text, folded.text, undefined, undefined, { context: 1 })],
  };
}

/**
 * Where the patches still fit and say what undoing the steps would, their text is taken, since it has the very bytes of
 * before. Otherwise the steps are undone one by one, which works however the agent has rewritten the file since.
 */
export function undoEdits({ path: file, text: whole = "" }: ConfigFile, { steps, patches }: Undo): string {
  const { text: now, unfold } = foldBulk(whole);
  const syntax = syntaxOf(file);
  return explained(file, () => {
    let meant: unknown = syntax.parse(now);
    const due = steps.toReversed().filter(({ path, cut, item, value: set }) => {
      const [list, found] = [listAt(meant, ...path), valueAt(meant, ...path)];
      if (item === undefined ? (found !== undefined) === Boolean(cut) : !list.includes(item)) return false;
      if (set !== undefined && !isDeepStrictEqual(meaningOf(found), meaningOf(set))) return false;
      const value = cut && valueAt(syntax.parse(syntax.paste("", path, cut)), ...path);
      meant = withValue(meant, path, item === undefined ? value : list.toSpliced(list.lastIndexOf(item), 1));
      return true;
    });
    const patched = patches.reduceRight<string | false>(
      (text, patch) => text !== false && applyPatch(text, patch, { autoConvertLineEndings: false }),
      now,
    );
    if (patched !== false && says(file, patched, meant)) return unfold(patched);
    const undone = due.reduce((text, { path, cut, item }) => {
      if (item !== undefined) return withoutItem(text, path, item);
      return cut ? syntax.paste(text, path, cut) : syntax.cut(text, [path]).text;
    }, now);
    // What does not parse is never written.
    syntax.parse(undone);
    return unfold(undone);
  });
}
