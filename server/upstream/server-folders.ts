import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, systemCode, ToolyardError } from "../domain/errors.ts";
import { addressOf, type Scope } from "../domain/scope.ts";
import type { Settings } from "../domain/settings.ts";

/** Holds every server's own folders. It lies beside Toolyard's home, which no server is to see. */
export function foldersRoot({ home, folders }: Pick<Settings, "home" | "folders">): string {
  return folders ?? `${home}-folders`;
}

/** Makes a folder under `foldersRoot`. `formerly` is where release 0.1.0 kept it, and is moved there. */
export function ownFolder(settings: Settings, steps: readonly string[], formerly?: string): string {
  const folder = join(foldersRoot(settings), ...steps);
  try {
    mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
    if (formerly !== undefined && existsSync(formerly) && !existsSync(folder)) move(formerly, folder);
    mkdirSync(folder, { recursive: true });
    return folder;
  } catch (error) {
    throw new ToolyardError(
      "server_down",
      `Toolyard cannot make the folder ${folder}: ${messageOf(error)}. Set TOOLYARD_FOLDERS to a folder that it may write in.`,
    );
  }
}

/** Gives renamed servers their folders under the new names. What an earlier server left there is set aside. */
export function renameFolders(settings: Settings, scope: Scope, newNames: ReadonlyMap<string, string>): void {
  const root = foldersRoot(settings);
  const suffix = Date.now();
  const holdersIn = (folder: string): string[] =>
    scope.kind === "personal" ? [scope.id] : existsSync(folder) ? readdirSync(folder) : [];
  const parents = [
    ...holdersIn(root).flatMap((holder) =>
      /^(homes|commands)$/.test(holder) ? [] : join(root, holder, addressOf(scope)),
    ),
    ...holdersIn(join(root, "homes")).map((holder) => join(root, "homes", holder, scope.id)),
  ];
  for (const parent of parents) {
    const aside = (name: string): string => join(parent, `${name}.${suffix}`);
    // In two steps, since two servers can swap names.
    const moves = [...newNames].filter(([from]) => existsSync(join(parent, from)));
    for (const name of new Set(moves.flat()))
      if (existsSync(join(parent, name))) renameSync(join(parent, name), aside(name));
    for (const [from, to] of moves) renameSync(aside(from), join(parent, to));
  }
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (systemCode(error) !== "EXDEV") throw error;
    // A copy that is cut short must not pass for the whole folder.
    const partial = `${to}.partial`;
    rmSync(partial, { recursive: true, force: true });
    cpSync(from, partial, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true });
    renameSync(partial, to);
    rmSync(from, { recursive: true });
  }
}
