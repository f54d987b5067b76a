import { basename, isAbsolute, resolve } from "node:path";
import { expandHome } from "../folders.ts";
import { statOf } from "./paths.ts";

const SCRIPT = /\.([cm]?[jt]s|py[cz]?|rb|php|pl|sh|jar|dll|tgz|whl)$/;
const RUNTIME = /^(node|npx|bun|bunx|deno|tsx|python[\d.]*|uvx|ruby|php|perl)$/;
/** The flags by which uv and npm are told where the program is. */
const PROGRAM_FLAG = /^--(directory|project|prefix|from|package)$/;
const NAMES_FOLDER = /(dir(ectory)?|folder|[_-]home|[_-]root)$/i;
const BETWEEN_PATHS = /[\s=,:;"'`|&<>()]+/;

export interface NamedPaths {
  /** Code that it runs. */
  programs: string[];
  /** What it works on. */
  data: string[];
  /** Values that are the full path of something that does not exist. */
  missing: { path: string; isFolder: boolean }[];
}

/** The paths in a program's arguments and variables: whole values, `--flag=path`, lists, file URLs and shell words. */
export function namedPaths(
  command: string,
  args: readonly string[],
  variables: readonly [name: string, value: string][],
  cwd: string,
): NamedPaths {
  const named: NamedPaths = { programs: [], data: [], missing: [] };
  const add = (text: string, isProgram: boolean): void => {
    const path = resolve(cwd, expandHome(text));
    const stats = statOf(path);
    if (stats) named[isProgram || (stats.isFile() && SCRIPT.test(path)) ? "programs" : "data"].push(path);
  };
  const addValue = (text: string, name: string, isProgram: boolean): void => {
    if (text === "") return;
    if (statOf(resolve(cwd, expandHome(text)))) return add(text, isProgram);
    if (isAbsolute(expandHome(text)) && !SCRIPT.test(text))
      named.missing.push({ path: resolve(expandHome(text)), isFolder: NAMES_FOLDER.test(name) });
    // Within a longer text, a lone slash is no path, and two begin a URL's host.
    for (const word of text.split(BETWEEN_PATHS))
      if (/^(\/{3,4}|\/|~\/|\.{1,2}\/)[^/]/.test(word) || SCRIPT.test(word)) add(word, false);
  };

  const words = args.flatMap((arg) => /^(-[\w-]+)=(.*)$/s.exec(arg)?.slice(1) ?? [arg]);
  const operand = RUNTIME.test(basename(command)) ? words.findIndex((word) => !word.startsWith("-")) : -1;
  const takesProgramFlags = /^(uvx?|np[mx]|pnpm)$/.test(basename(command));
  for (const [at, word] of words.entries()) {
    const flag = words[at - 1] ?? "";
    addValue(word, flag, at === operand || (takesProgramFlags && PROGRAM_FLAG.test(flag)));
  }
  // A variable that is a bare word or a slash, as in API_PREFIX=/, is hardly ever a path.
  for (const [name, value] of variables) if (/\/./.test(value)) addValue(value, name, false);
  return named;
}
