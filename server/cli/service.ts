import type { Command } from "commander";
import { JSON_FLAG } from "./terminal.ts";

export function addServiceCommands(program: Command): void {
  const service = program.command("service").description("start Toolyard when you log in");
  service
    .command("install")
    .description("start it now and at each login, with your present PATH")
    .action(async () => (await import("./service-actions.ts")).install());
  service
    .command("uninstall")
    .description("stop it, and no longer start it at login")
    .action(async () => (await import("./service-actions.ts")).uninstall());
  service
    .command("status")
    .description("say whether it is installed and running; exits 1 unless it is both")
    .option(...JSON_FLAG)
    .action(async (flags) => (await import("./service-actions.ts")).status(flags));
}
