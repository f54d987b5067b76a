import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Database as Sqlite } from "better-sqlite3";
import { ToolyardError } from "../model/errors.ts";
import { PACKAGE_ROOT } from "./package-root.ts";

export function readMigrations(): string[] {
  const folder = join(PACKAGE_ROOT, "prisma/migrations/sqlite");
  return readdirSync(folder)
    .sort()
    .map((name) => readFileSync(join(folder, name), "utf8"));
}

/** Applies the scripts that the database has not seen. SQLite's `user_version` counts the ones it has. */
export function migrate(sqlite: Sqlite, scripts: readonly string[]): void {
  const applied = Number(sqlite.pragma("user_version", { simple: true }));
  if (applied > scripts.length) {
    throw new ToolyardError(
      "conflict",
      `${sqlite.name} was written by a newer Toolyard. Upgrade Toolyard to open it. Nothing was changed.`,
    );
  }
  if (applied === scripts.length) return;
  // Prisma rebuilds a table by dropping it, which would cascade. Inside a transaction this pragma does nothing.
  sqlite.pragma("foreign_keys = OFF");
  sqlite.transaction(() => {
    for (const script of scripts.slice(applied)) sqlite.exec(script);
    if (sqlite.prepare("PRAGMA foreign_key_check").get())
      throw new Error("A migration broke a reference, and was undone.");
    sqlite.pragma(`user_version = ${scripts.length}`);
  })();
  sqlite.pragma("foreign_keys = ON");
}
