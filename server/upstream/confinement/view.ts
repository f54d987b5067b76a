import { lstatSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt } from "../../domain/errors.ts";
import { contains } from "../folders.ts";
import type { HostLayout } from "./host-layout.ts";
import { childrenOf, parentsOf, realOf, statOf, type Symlink, trace } from "./paths.ts";

/** In a project's folder, what git, Pi, npx and uv run for whoever works there next. */
const RUN_LATER = [".git/hooks", ".git/config", ".pi", ".npmrc", "node_modules", ".venv"];

/** All of the host's files that a confined program sees. Every path is real, and parents come before their children. */
export interface View {
  mounts: { path: string; writable: boolean }[];
  /** Read-only folders that show only the mounts and links within them. */
  frames: string[];
  symlinks: Symlink[];
}

/** At one path, a later list wins over an earlier one. */
export interface Wishes {
  /** Writable. */
  named: string[];
  /** Read-only. */
  programs: string[];
  /** Writable. */
  granted: string[];
  /** Writable, though they lie in a hidden folder. */
  own: string[];
  cwd: string;
  /** Whether `RUN_LATER` stays read-only in the folders that it may write in. */
  guardsCode: boolean;
}

/**
 * Why a path that an entry names is not shown. A confined program may have planted a link wherever it could write,
 * so such a link counts only while it stays within the folder that it lies in.
 */
export function whyWithheld(path: string, layout: HostLayout): string | undefined {
  const { real, symlinks } = trace(path);
  if (isWithin(layout.hidden, real)) return "no confined server sees that";
  const leaving = symlinks.find(
    (symlink) =>
      !layout.hidden.some((it) => contains(dirname(symlink.path), it)) &&
      !isWithin(layout.locked, symlink.path) &&
      !contains(dirname(symlink.path), realOf(resolve(dirname(symlink.path), symlink.target))),
  );
  return leaving && `${leaving.path} is a link out of its folder. Name the real path`;
}

export function viewOf(wishes: Wishes, layout: HostLayout): View {
  const { hidden, locked, unlisted, ownersHome } = layout;
  const mounts = new Map<string, boolean>();
  const frames = new Set<string>();
  const symlinks = new Map<string, Symlink>();

  const follow = (path: string): string => {
    const traced = trace(path);
    for (const symlink of traced.symlinks) if (!isWithin(hidden, symlink.path)) symlinks.set(symlink.path, symlink);
    return traced.real;
  };
  // A folder that holds something hidden is shown child by child. A cover over the hidden part would not hold for
  // one that is made or replaced later.
  const show = (real: string, writable: boolean): void => {
    if (isWithin(hidden, real) || !statOf(real)) return;
    if (![ownersHome, ...hidden].some((it) => contains(real, it)))
      return void mounts.set(real, writable && !isWithin(locked, real));
    frames.add(real);
    const isAboveHome = real !== ownersHome && contains(real, ownersHome);
    for (const child of childrenOf(real)) {
      if (unlisted.includes(child) || (real === ownersHome && basename(child).startsWith("."))) continue;
      if (attempt(() => lstatSync(child))?.isSymbolicLink()) follow(child);
      else show(child, writable && !isAboveHome);
    }
  };
  const mountAbove = (path: string): string | undefined => parentsOf(path).find((parent) => mounts.has(parent));
  const isWritable = (path: string): boolean | undefined => mounts.get(path) ?? mounts.get(mountAbove(path) ?? "");

  for (const path of wishes.named) show(follow(path), true);
  for (const path of [...layout.system, ...wishes.programs]) if (statOf(path)) show(follow(path), false);
  for (const path of wishes.granted) show(follow(path), true);
  const runLater = wishes.guardsCode ? [...mounts.keys()].flatMap((it) => RUN_LATER.map((name) => join(it, name))) : [];
  for (const path of [...locked, ...runLater])
    if (isWritable(path) && realOf(path) === path && !wishes.granted.includes(path)) show(path, false);
  for (const [path, writable] of mounts) if (mounts.get(mountAbove(path) ?? "") === writable) mounts.delete(path);
  // A mount cannot be renamed. Without these, a read-only part could be moved aside with its parent, and replaced.
  for (const [path, writable] of [...mounts]) {
    const above = writable ? undefined : mountAbove(path);
    if (above) for (const parent of parentsOf(path)) if (contains(above, parent)) mounts.set(parent, true);
  }
  for (const path of wishes.own) mounts.set(follow(path), true);
  const cwd = follow(wishes.cwd);
  if (isWritable(cwd) === undefined) frames.add(cwd);

  return {
    mounts: [...mounts.keys()].sort().map((path) => ({ path, writable: mounts.get(path) === true })),
    frames: [...frames].sort(),
    symlinks: [...symlinks.values()].filter(({ path }) => mountAbove(path) === undefined),
  };
}

export function isWithin(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => contains(folder, path));
}
