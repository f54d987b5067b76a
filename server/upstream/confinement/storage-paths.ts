import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, extname } from "node:path";
import { attempt } from "../../domain/errors.ts";
import { contains } from "../folders.ts";
import type { HostLayout } from "./host-layout.ts";
import { childrenOf, parentsOf, realOf, statOf } from "./paths.ts";
import { isWithin } from "./view.ts";

const DATABASE_FILE = /\.(db|sqlite3?|duckdb|jsonl)$/;
const DATA_FILE = /\.(db|sqlite3?|duckdb|jsonl?|log)$/;

/** A server would make its data's folders itself. Confined, it cannot, or makes them in a `/tmp` that does not last. */
export function makeRoomFor(path: string, isFolder: boolean, layout: HostLayout): void {
  const real = realOf(path);
  // Such as /api/v1, which is a part of a URL.
  const isNoPath = parentsOf(real).find(statOf) === "/";
  if (isNoPath || isWithin(layout.locked, real) || !(isFolder || DATABASE_FILE.test(real))) return;
  attempt(() => mkdirSync(isFolder ? real : dirname(real), { recursive: true }));
}

/**
 * What a server needs in order to keep data at a path. For a file that is often its folder, where it writes a journal
 * or the file's next version. It gets that folder where this gives little else away.
 */
export function storageOf(path: string, layout: HostLayout, note: (message: string) => void): string[] {
  const real = realOf(path);
  const [stats, folder] = [statOf(real), dirname(real)];
  const isFile = stats ? stats.isFile() : /^\.\w+$/.test(extname(real));
  if (!isFile || folder === "/" || isWithin(layout.locked, real)) return [path];
  const isDatabase = DATABASE_FILE.test(real);
  const isAlone = childrenOf(folder).every((other) => basename(other).includes(basename(real)));
  if (!layout.isCommon(folder) && (isAlone || (isDatabase && !contains(layout.ownersHome, folder))))
    return [path, folder];
  // Only what exists can be shown.
  if (!stats) attempt(() => writeFileSync(real, "", { flag: "wx", mode: 0o600 }));
  if (DATA_FILE.test(real))
    note(
      `Toolyard shows this server ${path} without its folder. If it cannot save, give the file a folder of its own.`,
    );
  return [path];
}
