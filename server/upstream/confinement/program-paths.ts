import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { shebangOf } from "../executables.ts";
import type { HostLayout } from "./host-layout.ts";
import { parentsOf, realOf, statOf } from "./paths.ts";
import { whyWithheld } from "./view.ts";

const MANIFESTS = ["package.json", "pyproject.toml", "deno.json", "Gemfile", "composer.json"];
const INSTALLATION_PARTS = ["bin", "lib", "lib64", "libexec", "include", "ssl", "pyvenv.cfg"];

/** What belongs to a folder of programs: the other parts of its installation, such as a Node release or a virtualenv. */
export function installationOf(folder: string, layout: HostLayout): string[] {
  const prefix = dirname(folder);
  if (basename(folder) !== "bin" || layout.isCommon(prefix)) return [];
  return INSTALLATION_PARTS.flatMap((it) => unplanted(join(prefix, it), layout));
}

/** A script or a package folder, with what it imports: its `node_modules`, else its package, else its folder. */
export function codeOf(path: string, layout: HostLayout): string[] {
  const { isCommon, searched } = layout;
  const real = realOf(path);
  const folders = [...(statOf(real)?.isDirectory() ? [real] : []), ...parentsOf(real)].filter((it) => !isCommon(it));
  const installed = folders.findLast((folder) => basename(folder) === "node_modules");
  if (installed) return [path, installed];
  const root = folders.find((folder) => MANIFESTS.some((name) => existsSync(join(folder, name))));
  const own = root ?? [dirname(real)].find((folder) => folders[0] === folder && !searched.includes(folder));
  // In a monorepo the packages lie further up.
  const packages = folders.flatMap((folder) => unplanted(join(folder, "node_modules"), layout));
  return [path, ...(own ? [own] : []), ...packages];
}

/** An executable, with its installation and the interpreter that its first line names. */
export function executableOf(
  path: string,
  layout: HostLayout,
  find: (command: string) => string | undefined,
  isInterpreter = false,
): string[] {
  const installations = [realOf(dirname(path)), dirname(realOf(path))].flatMap((it) => installationOf(it, layout));
  const words = isInterpreter ? undefined : shebangOf(path);
  if (!words) return [path, ...installations];
  const name = basename(words[0] ?? "") === "env" ? words.slice(1).find((word) => !/^-|=/.test(word)) : words[0];
  const interpreter = name && find(name);
  // A virtualenv's script belongs to the virtualenv, and not to the package that holds it.
  const isInstalled = installations.some((it) => basename(it) === "pyvenv.cfg" && existsSync(it));
  return [
    ...(isInstalled ? [path] : codeOf(path, layout)),
    ...installations,
    ...(interpreter ? executableOf(interpreter, layout, find, true) : []),
  ];
}

/** Nobody named this path, so a link in it may be another server's work. */
function unplanted(path: string, layout: HostLayout): string[] {
  return whyWithheld(path, layout) ? [] : [path];
}
