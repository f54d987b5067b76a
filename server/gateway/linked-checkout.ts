import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { attempt } from "../domain/errors.ts";

export interface LinkedCheckout {
  /** The linked folder that was found. */
  linked: string;
  /** That folder, or its counterpart in the worktree where the search began. */
  folder: string;
}

/** The nearest of the linked folders that `start` is in, or whose git worktree it is in. All paths are real ones. */
export function linkedCheckout(start: string, linkedFolders: readonly string[]): LinkedCheckout | undefined {
  if (linkedFolders.length === 0) return undefined;
  let byPlace: Map<string | undefined, string> | undefined;
  for (const folder of upwards(start)) {
    if (linkedFolders.includes(folder)) return { linked: folder, folder };
    const place = placeInRepository(folder);
    if (place === undefined) continue;
    const linked = (byPlace ??= new Map(linkedFolders.map((it) => [placeInRepository(it), it]))).get(place);
    if (linked !== undefined) return { linked, folder };
  }
}

function upwards(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upwards(dirname(folder))];
}

/** The same for one folder in all worktrees of a repository. */
function placeInRepository(folder: string): string | undefined {
  // Nothing for a folder that cannot be read, or a worktree whose repository has gone.
  return attempt(() => {
    const top = upwards(folder).find((it) => statSync(join(it, ".git"), { throwIfNoEntry: false }));
    return top && `${repositoryOf(join(top, ".git"))}\0${relative(top, folder)}`;
  });
}

function repositoryOf(dotGit: string): string {
  if (!statSync(dotGit).isFile()) return dotGit;
  const pathIn = (file: string): string =>
    realpathSync(resolve(dirname(file), readFileSync(file, "utf8").replace(/^gitdir: |[\r\n]+$/g, "")));
  const own = pathIn(dotGit);
  if (basename(dirname(own)) !== "worktrees") return dotGit;
  // Any download can hold a .git file that names the repository, so the repository must name this worktree too.
  return pathIn(join(own, "gitdir")) === dotGit ? dirname(dirname(own)) : dotGit;
}
