import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Settings } from "../domain/settings.ts";
import { foldersRoot } from "./server-folders.ts";

/** Pi expands a leading `~/`, and on Windows `~\`, in a command, an argument and a `cwd`. */
export function expandHome(path: string): string {
  return ["~", "~/", `~${sep}`].includes(path.slice(0, 2)) ? join(homedir(), path.slice(1)) : path;
}

export function contains(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps !== ".." && !steps.startsWith(`..${sep}`) && !isAbsolute(steps);
}

/**
 * A server may swap its own limits for the roots that it is told, so a root must not lead to stored credentials:
 * it neither holds a home or agent folder, nor lies inside Toolyard's or the agent's.
 */
export function isSafeRoot(folder: string, settings: Pick<Settings, "home" | "agentDir" | "folders">): boolean {
  const real = (path: string): string => (existsSync(path) ? realpathSync.native(path) : resolve(path));
  const root = real(folder);
  const agentDirs = [settings.agentDir, join(homedir(), ".pi", "agent")];
  const credentialFolders = [settings.home, foldersRoot(settings), ...agentDirs].map(real);
  return (
    !contains(root, real(homedir())) &&
    credentialFolders.every((guarded) => !contains(root, guarded) && !contains(guarded, root))
  );
}
