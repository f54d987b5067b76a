import { Command, Option } from "commander";
import { ToolyardError } from "../domain/errors.ts";
import { PRODUCT } from "../domain/product.ts";
import { addApprovalCommands } from "./approvals.ts";
import { addAgentCommands } from "./agents.ts";
import { addBackupCommands } from "./backup.ts";
import { addCostCommand } from "./cost.ts";
import { addDoctorCommand } from "./doctor.ts";
import { addImportCommands } from "./import.ts";
import { addKeyCommands } from "./keys.ts";
import { addLaptopCommands } from "./laptop.ts";
import { addLinkCommands } from "./links.ts";
import { addMcpCommands } from "./mcp.ts";
import { addScriptCommands } from "./scripts.ts";
import { addSecretCommands } from "./secrets.ts";
import { addServeCommands } from "./serve.ts";
import { addServiceCommands } from "./service.ts";
import { addTeamCommands } from "./team.ts";
import { indented, note } from "./terminal.ts";
import { addTraceCommands } from "./traces.ts";
import { addWorkspaceCommands } from "./workspace.ts";

const program = new Command("toolyard")
  .description("A control panel and host for MCP servers. With no command, it runs the server.")
  .version(PRODUCT.version)
  // cmd.exe and bash have no common way to set a variable for one command.
  .addOption(new Option("--home <folder>").hideHelp())
  .on("option:home", (folder: string) => (process.env.TOOLYARD_HOME = folder))
  .enablePositionalOptions()
  .showHelpAfterError("Add --help to see how it is used.");

addServeCommands(program);
addServiceCommands(program);
addMcpCommands(program);
addKeyCommands(program);
addScriptCommands(program);
addTraceCommands(program);
addApprovalCommands(program);
addCostCommand(program);
addImportCommands(program);
addAgentCommands(program);
addLinkCommands(program);
addLaptopCommands(program);
addSecretCommands(program);
addTeamCommands(program);
addWorkspaceCommands(program);
addBackupCommands(program);
addDoctorCommand(program);

process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // Piping into `head` closes the pipe, which is no failure.
  if (error.code === "EPIPE") return;
  note(error.message);
  process.exitCode = 1;
});
// A log on a full disk, or a reader of it that has gone, must not end the server.
process.stderr.on("error", () => {});

const words = process.argv.slice(2);
// Not commander's default command, which would answer a mistyped command by starting the server.
const startsServer = words.length === 0 || /^--(port|host)\b/.test(words[0] ?? "");
try {
  await program.parseAsync(startsServer ? ["serve", ...words] : words, { from: "user" });
} catch (error) {
  note(error instanceof ToolyardError ? error.message : String((error as Error).stack ?? error));
  if (error instanceof ToolyardError && error.stderr) note(indented(error.stderr));
  process.exitCode = 1;
}
