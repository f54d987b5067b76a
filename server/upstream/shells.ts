import { existsSync } from "node:fs";
import { win32 } from "node:path";
import type { Program } from "./process-group.ts";

export type ShellCommand = Pick<Program, "command" | "args" | "windowsVerbatimArguments">;

interface System {
  platform: string;
  env: Record<string, string | undefined>;
  exists(path: string): boolean;
}

const THIS_SYSTEM: System = { platform: process.platform, env: process.env, exists: existsSync };

/** Runs a `!command` value in the shell that Pi would choose. */
export function valueShell(line: string, system = THIS_SYSTEM): ShellCommand {
  const shell = system.platform === "win32" ? windowsBash(system) : "/bin/sh";
  if (shell) return { command: shell, args: ["-c", line] };
  // cmd.exe does not read the backslashes with which Node would escape quotes.
  return { command: "cmd.exe", args: ["/d", "/s", "/c", `"${line}"`], windowsVerbatimArguments: true };
}

export function bashShell(line: string, system = THIS_SYSTEM): ShellCommand {
  return { command: (system.platform === "win32" && windowsBash(system)) || "bash", args: ["-c", line] };
}

/** Git's comes first, since the bash.exe on the PATH is usually the one that starts WSL. */
function windowsBash({ env, exists }: System): string | undefined {
  const path = (env.PATH ?? "").split(";").filter(win32.isAbsolute);
  const gitFolders = [
    ...[env.ProgramFiles, env["ProgramFiles(x86)"]].flatMap((folder) => (folder ? win32.join(folder, "Git") : [])),
    ...path.filter((folder) => exists(win32.join(folder, "git.exe"))).map(win32.dirname),
  ];
  return [...gitFolders.map((git) => win32.join(git, "bin")), ...path]
    .map((folder) => win32.join(folder, "bash.exe"))
    .find(exists);
}
