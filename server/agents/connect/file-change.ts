import { rmSync, statSync } from "node:fs";
import { ToolyardError } from "../../domain/errors.ts";
import { secretsInArg, secretsInText } from "../../domain/secrets.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { type DiffLine, maskedDiff } from "../../files/masked-diff.ts";
import { readTextFile, realTarget, replaceTextFile } from "../../files/text-file.ts";
import { ENTRY_NAME } from "../kit/snippets.ts";
import type { AgentRecord } from "./agent-record.ts";
import { type ConfigFile, objectAt, readConfigFile, syntaxOf } from "../kit/settings/config-file.ts";
import { type Undo, undoEdits } from "../kit/settings/file-edits.ts";
import { foldBulk } from "../kit/settings/json-bulk.ts";
import { isPlainEntry } from "./own-entry.ts";

/** A shorter secret is masked only beside its name, or it would blot out every word that has its letters. */
const SPELLING_MIN_CHARS = 4;

export interface FileChange {
  file: ConfigFile;
  /** Undefined removes the file. */
  text: string | undefined;
  isPrivate?: boolean;
}

/** The secrets of a parsed file, found by the names and flags that they stand under, in whichever syntax. */
function secretsUnder(value: unknown, name = ""): string[] {
  if (typeof value === "string")
    return /^(?:\w+ )?(?:\$\{|\{env:)[^}]*\}$/.test(value) ? [] : secretsInText(value, name);
  if (isJsonObject(value)) return Object.entries(value).flatMap(([key, inner]) => secretsUnder(inner, key));
  if (!Array.isArray(value)) return [];
  const words = value.map((item) => (typeof item === "string" ? item : ""));
  return value.flatMap((item, at) => (typeof item === "string" ? secretsInArg(words, at) : secretsUnder(item)));
}

export function shownChange({ file, text = "" }: FileChange): { path: string; diff: DiffLine[] } {
  const [before, after] = [foldBulk(file.text ?? "").text, foldBulk(text).text];
  const secrets = [before, after].flatMap((it) => secretsUnder(syntaxOf(file.path).parse(it)));
  const spellings = secrets.flatMap((secret) => [JSON.stringify(secret).slice(1, -1), ...secret.split(/\r?\n/)]);
  return {
    path: file.path,
    diff: maskedDiff(
      before,
      after,
      [...new Set(spellings)].filter(({ length }) => length >= SPELLING_MIN_CHARS),
      { byEntry: true },
    ),
  };
}

export async function writeChange({ file: { path, text: expected }, text, isPrivate }: FileChange): Promise<void> {
  if (text === undefined && readTextFile(path) === expected) return rmSync(realTarget(path), { force: true });
  // Claude Code takes the same kind of lock as Pi while it rewrites its file.
  if (text !== undefined && (await replaceTextFile(path, { expected, text, isPrivate, underLock: true }))) return;
  throw new ToolyardError("conflict", `${path} changed just now, and was not written. Try again.`);
}

export function withUndo(
  files: AgentRecord["files"],
  { path, text }: ConfigFile,
  { steps, patches }: Undo,
): AgentRecord["files"] {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0o644;
  const known = files[path] ?? {
    wasMissing: text === undefined,
    wasPrivate: (mode & 0o077) === 0,
    steps: [],
    patches: [],
  };
  return { ...files, [path]: { ...known, steps: [...known.steps, ...steps], patches: [...known.patches, ...patches] } };
}

export function undoingChanges({ files }: AgentRecord): FileChange[] {
  return Object.entries(files).flatMap(([path, { wasMissing, wasPrivate, steps, patches }]) => {
    const file = readConfigFile(path);
    // An entry that someone has put in the place of ours is theirs.
    const ours = steps.filter(
      ({ path }) =>
        !path.includes(ENTRY_NAME) ||
        isPlainEntry(objectAt(file.document, ...path.slice(0, path.indexOf(ENTRY_NAME) + 1))),
    );
    // Our entry goes as a whole, whatever has been set in it.
    const due = ours.map((step) => (step.path.at(-1) === ENTRY_NAME ? { ...step, value: undefined } : step));
    const undone = undoEdits(file, { steps: due, patches });
    const text = undone === "" && (wasMissing || file.text === undefined) ? undefined : undone;
    // The entries may hold secrets, and an agent that made the file anew did not know that.
    const isPrivate = file.text === undefined || (wasPrivate && (statSync(path).mode & 0o077) !== 0);
    return text === file.text ? [] : { file, text, isPrivate };
  });
}
