import { join } from "node:path";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import { sameValue } from "../../domain/merge.ts";
import { filterValues } from "../../domain/objects.ts";
import { withChanges } from "../../domain/server-entry.ts";
import { isJsonObject, type JsonObject, listOf } from "../../domain/tools.ts";
import { rewriteJson } from "../../files/json-text.ts";
import { readJsonFile } from "./mcp-file.ts";
import { readLockedJson } from "./pi-trust.ts";
import { replaceTextFile } from "../../files/text-file.ts";

const TRIES_MAX = 5;
const BUDGET_MESSAGE = "Enter a whole number of tokens, 0 or more.";

/** Pi's settings that bear on MCP. Null where the file says nothing, so the user's setting or Pi's default holds. */
export const piSettings = z.strictObject({
  /** `codemode.mode`. */
  codemodeMode: z.enum(["on", "only"]).nullable(),
  /** `codemode.inlineBudget`. */
  inlineBudget: z.int(BUDGET_MESSAGE).min(0, BUDGET_MESSAGE).nullable(),
  /** `+codemode` or `-codemode` in `defaultTools`. */
  codemodeTool: z.boolean().nullable(),
  /** `+builtin:mcp` or `-builtin:mcp` in `extensions`. */
  builtinMcp: z.boolean().nullable(),
  /** The one that lives in `mcp.json`. */
  autoEnableCodemode: z.boolean().nullable(),
});
export type PiSettings = z.infer<typeof piSettings>;

const switches = (name: string) => (item: unknown) => item === name || item === `+${name}` || item === `-${name}`;

function switchIn(list: unknown, name: string): boolean | null {
  const last = listOf(list).findLast(switches(name));
  return last === undefined ? null : last !== `-${name}`;
}

/** Null when the key should go: to Pi, an empty `defaultTools` means no tools at all. */
function withSwitch(list: unknown, name: string, on: boolean | null, plainNamesReplace: boolean): unknown {
  if (on === switchIn(list, name)) return list ?? null;
  const others = listOf(list).filter((item) => !switches(name)(item));
  const isSelection = (items: unknown[]): boolean =>
    items.length === 0 || items.some((item) => !/^[+-]/.test(String(item)));
  const mark = on === null ? [] : [`${on ? "+" : "-"}${name}`];
  // A list that named its tools must go on doing so, or all of Pi's default tools would come back.
  if (plainNamesReplace && Array.isArray(list) && isSelection(list) && (others.length === 0 || !isSelection(others)))
    return on
      ? [name, ...others]
      : others.filter((item) => String(item).startsWith("+")).map((item) => String(item).slice(1));
  return others.length + mark.length > 0 ? [...others, ...mark] : null;
}

/** `piFolder` is the agent folder, or a project's `.pi`. */
export async function readPiSettings(
  piFolder: string,
): Promise<{ file: string; values: PiSettings; problem?: string }> {
  const file = join(piFolder, "settings.json");
  const { document, problem } = await readLockedJson(file);
  const { mode, inlineBudget } = isJsonObject(document.codemode) ? document.codemode : ({} as JsonObject);
  const { autoEnableCodemode } = readJsonFile(join(piFolder, "mcp.json")).document;
  const values: PiSettings = {
    codemodeMode: mode === "on" || mode === "only" ? mode : null,
    inlineBudget: typeof inlineBudget === "number" ? inlineBudget : null,
    codemodeTool: switchIn(document.defaultTools, "codemode"),
    builtinMcp: switchIn(document.extensions, "builtin:mcp"),
    autoEnableCodemode: typeof autoEnableCodemode === "boolean" ? autoEnableCodemode : null,
  };
  return { file, values, problem };
}

/** Writes those that live in `settings.json`. */
export async function writePiSettings(piFolder: string, changes: Partial<PiSettings>): Promise<void> {
  const { codemodeMode: mode, inlineBudget, codemodeTool, builtinMcp } = changes;
  if ([mode, inlineBudget, codemodeTool, builtinMcp].every((value) => value === undefined)) return;
  const given = (values: JsonObject): JsonObject => filterValues(values, (value) => value !== undefined);
  const path = join(piFolder, "settings.json");
  for (let tries = 0; tries < TRIES_MAX; tries++) {
    const { text, document, problem } = await readLockedJson(path);
    if (problem) throw new ToolyardError("conflict", `${problem} Mend it first.`);
    const { codemode, defaultTools, extensions } = document;
    const inCodemode = given({ mode, inlineBudget });
    const next = withChanges(isJsonObject(codemode) ? codemode : {}, inCodemode);
    const changed = withChanges(
      document,
      given({
        codemode: Object.keys(inCodemode).length === 0 ? undefined : Object.keys(next).length > 0 ? next : null,
        defaultTools: codemodeTool === undefined ? undefined : withSwitch(defaultTools, "codemode", codemodeTool, true),
        extensions: builtinMcp === undefined ? undefined : withSwitch(extensions, "builtin:mcp", builtinMcp, false),
      }),
    );
    if (sameValue(document, changed)) return;
    if (await replaceTextFile(path, { expected: text, text: rewriteJson(text, changed), underLock: true })) return;
  }
  throw new ToolyardError("conflict", `Something else keeps writing ${path}. Try again.`);
}
