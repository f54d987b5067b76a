import { lstatSync, readdirSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { attempt } from "../../domain/errors.ts";

const SYMLINKS_MAX = 40;

export interface Symlink {
  path: string;
  target: string;
}

/** Where a path really leads, whether or not anything is there, and the symlinks on the way. */
export function trace(path: string): { real: string; symlinks: Symlink[] } {
  const symlinks: Symlink[] = [];
  // Most paths have no link in them, and one question to the system tells.
  if (attempt(() => realpathSync.native(path)) === path) return { real: path, symlinks };
  const steps = path.split("/");
  let real = "/";
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const next = join(real, step);
    const found = attempt(() => lstatSync(next, { throwIfNoEntry: false }));
    const isFollowed = found?.isSymbolicLink() && symlinks.length < SYMLINKS_MAX;
    const target = isFollowed ? attempt(() => readlinkSync(next)) : undefined;
    if (target === undefined) {
      // On a disk that ignores case, this gives the one spelling that comparisons can rely on.
      real = (found && attempt(() => realpathSync.native(next))) ?? next;
    } else {
      symlinks.push({ path: next, target });
      steps.unshift(...target.split("/"));
      if (target.startsWith("/")) real = "/";
    }
  }
  return { real, symlinks };
}

export const realOf = (path: string): string => trace(resolve(path)).real;

/** Undefined for a path that is missing, out of reach or no path at all. */
export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

export const childrenOf = (folder: string): string[] =>
  (attempt(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));

/** From the parent up to `/`. */
export function parentsOf(path: string): string[] {
  return path === "/" ? [] : [dirname(path), ...parentsOf(dirname(path))];
}
