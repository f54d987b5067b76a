import { resolve } from "node:path";
import type { Command } from "commander";
import { ToolyardError } from "../domain/errors.ts";
import { claimHome } from "../host/home-claim.ts";
import { readSettings } from "../host/read-settings.ts";
import { note, print } from "./terminal.ts";

export function addBackupCommands(program: Command): void {
  program
    .command("backup")
    .description("write the whole database to one file, also while Toolyard runs")
    .argument("<file>")
    .action(async (file) => {
      const settings = readSettings();
      const { backUp } = await import("../store/backup.ts");
      await backUp(settings, resolve(file));
      print(`Wrote ${resolve(file)}`);
      note(
        `It opens only with ${settings.secret ? "this TOOLYARD_SECRET" : `the secret in ${resolve(settings.home, "secret.key")}`}. Keep that too, somewhere else.`,
      );
    });

  program
    .command("restore")
    .description("fill an empty home folder or PostgreSQL database from a backup, or replace a damaged database file")
    .argument("<file>")
    .action(async (file) => {
      const settings = readSettings();
      const { lock } = await claimHome(settings.home);
      if (!lock)
        throw new ToolyardError(
          "conflict",
          `Toolyard is running on ${settings.home}. A backup is restored only into an empty home folder, so nothing was changed.`,
        );
      const { restore } = await import("../store/backup.ts");
      const { forgetRemovals } = await import("../agents/sync/linked-file.ts");
      const damaged = await restore(settings, resolve(file), forgetRemovals).finally(() => lock.release());
      print(`Restored ${resolve(file)}`);
      if (damaged) note(`The damaged database is now ${damaged}.`);
    });
}
