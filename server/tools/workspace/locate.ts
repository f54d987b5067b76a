import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { ToolyardError } from "../../domain/errors.ts";
import { contains, expandHome } from "../../upstream/folders.ts";

/** Where a path really leads, whether or not anything is there yet. It rejects unless that is in `folder`, a real path. */
export async function locate(folder: string, path: string): Promise<string> {
  const real = await follow(resolve(folder, expandHome(path)));
  if (real !== undefined && contains(folder, real)) return real;
  throw new ToolyardError(
    "forbidden",
    `${path} is not inside the workspace ${folder}. A symlink counts as where it leads, and a broken one as outside.`,
  );
}

/** Undefined for a path through a broken link: writing there would create its target, wherever that is. */
async function follow(path: string): Promise<string | undefined> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined) return real;
  const parent = dirname(path);
  if (parent === path || (await lstat(path).catch(() => undefined))?.isSymbolicLink()) return undefined;
  const realParent = await follow(parent);
  return realParent && join(realParent, basename(path));
}
