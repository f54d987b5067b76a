import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ToolyardError } from "../model/errors.ts";
import type { Database } from "./database.ts";
import { PACKAGE_ROOT } from "./package-root.ts";

export function readMigrations(provider: Database["provider"]): string[] {
  const folder = join(PACKAGE_ROOT, "prisma/migrations", provider);
  return readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name), "utf8"));
}

/** A database counts the scripts that it has had. */
export function pendingMigrations(scripts: readonly string[], applied: number, databaseName: string): string[] {
  if (applied <= scripts.length) return scripts.slice(applied);
  throw new ToolyardError(
    "conflict",
    `${databaseName} was written by a newer Toolyard. Upgrade Toolyard to open it. Nothing was changed.`,
  );
}
