import type { Command } from "commander";
import { JSON_FLAG, portNumber, print, printJson } from "./terminal.ts";

export function addDoctorCommand(program: Command): void {
  program
    .command("doctor")
    .description(
      "check the database, programs, variables, confinement, the port, file modes and each connected agent's entry",
    )
    .option("--port <port>", "the port that you mean to serve on", portNumber)
    .option(...JSON_FLAG)
    .action(async (flags) => {
      const findings = await (await import("./doctor-checks.ts")).runChecks(flags.port);
      if (findings.some(({ level }) => level === "problem")) process.exitCode = 1;
      if (flags.json) return printJson({ findings });
      for (const { level, message } of findings) print(`${level.padEnd(7)}  ${message}`);
    });
}
