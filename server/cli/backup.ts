import { resolve } from "node:path";
import type { Command } from "commander";
import { ToolyardError } from "../model/errors.ts";
import type { TermsOf } from "../store/backup.ts";
import { claimHome } from "./home-claim.ts";
import { readSettings } from "./read-settings.ts";
import { note, print } from "./terminal.ts";

async function loadBackups(): Promise<typeof import("../store/backup.ts") & { termsOf: TermsOf }> {
  const [backups, { describeTrace }] = await Promise.all([import("../store/backup.ts"), import("../traces/terms.ts")]);
  return { ...backups, termsOf: (item, detail) => describeTrace(item, detail).terms };
}

export function addBackupCommands(program: Command): void {
  program
    .command("backup")
    .description("write the whole database to one file, also while Toolyard runs")
    .argument("<file>")
    .action(async (file: string) => {
      const settings = readSettings();
      const { backUp, termsOf } = await loadBackups();
      await backUp(settings, resolve(file), termsOf);
      print(`Wrote ${resolve(file)}`);
      note(
        `It opens only with ${settings.secret ? "this TOOLYARD_SECRET" : `the secret in ${resolve(settings.home, "secret.key")}`}. Keep that too, somewhere else.`,
      );
    });

  program
    .command("restore")
    .description("fill an empty home folder, or the empty database of TOOLYARD_DATABASE_URL, from a backup")
    .argument("<file>")
    .action(async (file: string) => {
      const settings = readSettings();
      const { lock } = await claimHome(settings.home);
      if (!lock)
        throw new ToolyardError(
          "conflict",
          `Toolyard is running on ${settings.home}. A backup is restored only into an empty home folder, so nothing was changed.`,
        );
      const { restore, termsOf } = await loadBackups();
      await restore(settings, resolve(file), termsOf).finally(() => lock.release());
      print(`Restored ${resolve(file)}`);
    });
}
