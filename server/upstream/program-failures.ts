import type { Transport } from "@modelcontextprotocol/client";
import { systemCode, ToolyardError } from "../domain/errors.ts";
import type { ReachedServer } from "../team/scopes/reach.ts";
import { MachineTransport } from "./agent-machines.ts";
import { findExecutable, interpreterProblem } from "./executables.ts";
import { isClosed } from "./failures.ts";
import { StdioTransport } from "./stdio-transport.ts";

/** Says why a local server could not start or has ended, if that is what failed. */
export function explainProgram(
  { name, entry }: ReachedServer,
  error: unknown,
  transport: Transport | undefined,
  whileStarting: boolean,
): ToolyardError | undefined {
  const down = (what: string): ToolyardError => new ToolyardError("server_down", `Server "${name}" ${what}`);
  if (error instanceof Error && "syscall" in error && String(error.syscall).startsWith("spawn")) {
    const code = systemCode(error);
    if (code === "ENOENT") {
      const program = transport instanceof StdioTransport ? transport.program : undefined;
      const found = program && findExecutable(program.command, program.cwd, program.env.PATH ?? "");
      const notFound = `the program "${entry.command}" was not found. Install it, or give its full path.`;
      return down(`cannot start: ${(found && interpreterProblem(found)) ?? notFound}`);
    }
    return down(`cannot start: ${code === "EACCES" ? `"${entry.command}" is not executable` : error.message}.`);
  }
  const exit =
    transport instanceof StdioTransport || transport instanceof MachineTransport ? transport.exit : undefined;
  if (!exit || !(isClosed(error) || error instanceof ToolyardError)) return undefined;
  if (whileStarting) return down(`${exit} before it was ready.`);
  return down(isClosed(error) ? `${exit}. The request may have run.` : `${exit}.`);
}
