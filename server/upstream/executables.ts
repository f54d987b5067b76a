import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import which from "which";
import { attempt } from "../domain/errors.ts";

const SHEBANG_MAX_BYTES = 256;

/** The file that a command would run. */
export function findExecutable(command: string, cwd: string, path: string): string | undefined {
  return which.sync(command.includes("/") ? resolve(cwd, command) : command, { path, nothrow: true }) ?? undefined;
}

/** The words after a script's `#!`, split as the kernel does: a carriage return is a part of the last one. */
export function shebangOf(file: string): string[] | undefined {
  return /^#!([^\n]*)/.exec(startOf(file))?.[1]?.match(/[^ \t]+/g) ?? undefined;
}

/** The system reports a script without its interpreter as if the script itself were missing. */
export function interpreterProblem(executable: string): string | undefined {
  const [interpreter = ""] = shebangOf(executable) ?? [];
  if (!isAbsolute(interpreter) || existsSync(interpreter)) return undefined;
  const advice = interpreter.endsWith("\r") ? "Give the file Unix line ends." : "Install it, or correct that line.";
  return `the first line of ${executable} names the interpreter ${JSON.stringify(interpreter)}, which was not found. ${advice}`;
}

function startOf(file: string): string {
  const start = Buffer.alloc(SHEBANG_MAX_BYTES);
  const descriptor = attempt(() => (statSync(file).isFile() ? openSync(file, "r") : undefined));
  if (descriptor === undefined) return "";
  try {
    return start.toString("utf8", 0, readSync(descriptor, start));
  } finally {
    closeSync(descriptor);
  }
}
