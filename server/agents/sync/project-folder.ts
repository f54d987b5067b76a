import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { realTarget } from "../../files/text-file.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { contains } from "../../upstream/folders.ts";

export const UNTRUSTED = "Pi ignores this file until you trust its folder. Start Pi there and type /trust.";

export const ownFileIn = (agentDir: string): string => join(agentDir, "mcp.json");
export const projectFileIn = (folder: string): string => join(folder, ".pi", "mcp.json");

/** The real path of a project's folder. Whoever names its `.pi` means the folder around it. */
export function realFolder(given = "."): string {
  const path = resolve(given);
  const folder = basename(path) === ".pi" && existsSync(path) ? dirname(path) : path;
  return existsSync(folder) ? realpathSync(folder) : folder;
}

/** The real path of a folder that may be linked to a project. */
export function linkableFolder(given: string, agentDir: string): string {
  if (!isAbsolute(given)) throw invalidFields({ folder: "Enter the folder's whole path, such as /srv/web-shop." });
  if (!existsSync(given) || !statSync(given).isDirectory())
    throw invalidFields({ folder: `${given} is not a folder that Toolyard can open.` });
  const folder = realFolder(given);
  if ([folder, join(folder, ".pi")].includes(realTarget(agentDir)) || join(folder, ".pi") === agentDir)
    throw invalidFields({ folder: `${agentDir} is Pi's agent folder, which holds your own servers and no project's.` });
  return folder;
}

/** A cloned repository could otherwise aim our writes at any JSON file of the owner's. */
export function assertInsideProject(path: string): void {
  const [folder, target] = [realTarget(dirname(dirname(path))), realTarget(path)];
  if (!existsSync(folder)) throw new ToolyardError("not_found", `${folder} is gone. Bring it back, or unlink it.`);
  if (target === folder || !contains(folder, target))
    throw new ToolyardError(
      "forbidden",
      `${path} leads out of the project's folder, to ${target}, so Toolyard does not use it.`,
    );
}
