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
  explained(file, () => {
    for (const { path, value, item } of edits) {
      if (item === undefined && valueAt(meant, ...path) !== undefined) {
        const { text: rest, ...cut } = syntax.cut(text, path);
        text = rest;
        steps.push({ path, cut });
      }
      if (item !== undefined) text = withItem(text, path, item);
      if (value !== undefined) text = syntax.add(text, path, value);
      if ((item ?? value) !== undefined) steps.push({ path, item });
      meant = withValue(meant, path, item === undefined ? value : [...listAt(meant, ...path), item]);
    }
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
 * The steps are undone one by one, which works however the agent has rewritten the file since. Where the patches still
 * fit and say the same, their text is taken, since it has the very bytes of before.
 */
export function undoEdits({ path: file, text: whole = "" }: ConfigFile, { steps, patches }: Undo): string {
  const { text: now, unfold } = foldBulk(whole);
  const syntax = syntaxOf(file);
  return explained(file, () => {
    const undone = steps.reduceRight((text, { path, cut, item }) => {
      if (item !== undefined) return withoutItem(text, path, item);
      const isThere = valueAt(syntax.parse(text), ...path) !== undefined;
      if (cut) return isThere ? text : syntax.paste(text, path, cut);
      return isThere ? syntax.cut(text, path).text : text;
    }, now);
    const document = syntax.parse(undone);
    const patched = patches.reduceRight<string | false>(
      (text, patch) => text !== false && applyPatch(text, patch, { autoConvertLineEndings: false }),
      now,
    );
    return unfold(patched !== false && says(file, patched, document) ? patched : undone);
  });
}
