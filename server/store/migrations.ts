import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ToolyardError } from "../domain/errors.ts";
import type { Database } from "./database.ts";
import { PACKAGE_ROOT } from "./package-root.ts";

export interface Migration {
  /** Its file's name, such as `001-tables`. */
  name: string;
  script: string;
  checksum: string;
}

/** The checksum of each migration that a database has had, in order. Null for one from before they were kept. */
export type AppliedMigrations = readonly (string | null)[];

export function readMigrations(provider: Database["provider"]): Migration[] {
  const folder = join(PACKAGE_ROOT, "prisma/migrations", provider);
  return readdirSync(folder)
    .sort()
    .map((file) => {
      // Git on Windows may check the files out with other line ends.
      const script = readFileSync(join(folder, file), "utf8").replaceAll("\r\n", "\n");
      return { name: file.replace(/\.sql$/, ""), script, checksum: hash("sha256", script) };
    });
}

export function pendingMigrations(
  migrations: readonly Migration[],
  applied: AppliedMigrations,
  databaseName: string,
): Migration[] {
  const refuse = (problem: string): ToolyardError =>
    new ToolyardError("conflict", `${databaseName} ${problem} Nothing was changed.`);
  if (applied.length > migrations.length) throw refuse("was written by a newer Toolyard. Upgrade Toolyard to open it.");
  const changed = migrations.find(({ checksum }, at) => (applied[at] ?? checksum) !== checksum);
  if (changed)
    throw refuse(
      `was built by a different version of the migration ${changed.name}: its checksum does not match. Install Toolyard again, or use the build that wrote the database.`,
    );
  return migrations.slice(applied.length);
}
