import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Settings } from "../../domain/settings.ts";
import { PACKAGE_ROOT } from "../../store/package-root.ts";

/** How an agent starts `toolyard stdio`. */
export interface Program {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** The variables that say which Toolyard it is. None of them is a secret. */
export const PLACE_VARIABLES = ["TOOLYARD_HOME", "PI_CODING_AGENT_DIR", "TOOLYARD_FOLDERS", "TOOLYARD_HOOKS"] as const;

const SCRIPT = join(PACKAGE_ROOT, "server/cli", import.meta.url.endsWith(".ts") ? "toolyard.ts" : "bin.js");

/** By absolute paths, since an agent's PATH may hold neither Toolyard nor a Node that is new enough. */
export function stdioProgram({ home, agentDir, folders, hookModules }: Settings): Program {
  const unless = (usual: string, path: string): string | undefined =>
    path === join(homedir(), usual) ? undefined : path;
  const places: Record<(typeof PLACE_VARIABLES)[number], string | undefined> = {
    TOOLYARD_HOME: unless(".toolyard", home),
    PI_CODING_AGENT_DIR: unless(".pi/agent", agentDir),
    TOOLYARD_FOLDERS: folders,
    TOOLYARD_HOOKS: hookModules?.join(delimiter),
  };
  const env = Object.entries(places).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return {
    command: process.execPath,
    args: [SCRIPT, "stdio"],
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
  };
}

/** Whether these words start some Toolyard's `stdio`, however it was installed. */
export function isStdioCommand(words: readonly string[]): boolean {
  const program = words[words.indexOf("stdio") - 1] ?? "";
  return /(?:^|[/\\])(?:toolyard(?:@[^/\\]*|\.\w+)?|server[/\\]cli[/\\]bin\.js)$/.test(program);
}
