import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { realTarget } from "../../files/text-file.ts";
import { invalidFields, ToolyardError } from "../../domain/errors.ts";
import { contains } from "../../upstream/folders.ts";

export const UNTRUSTED = "Pi ignores the project's file until it trusts the folder. Start pi there, and use /trust.";

export const ownFileIn = (agentDir: string): string => join(agentDir, "mcp.json");
export const projectFileIn = (folder: string): string => join(folder, ".pi", "mcp.json");

/** The real path of a folder that may be linked to a project. */
export function linkableFolder(given: string, agentDir: string): string {
  if (!isAbsolute(given)) throw invalidFields({ folder: "Enter the folder's whole path, such as /srv/web-shop." });
  if (!existsSync(given) || !statSync(given).isDirectory())
    throw invalidFields({ folder: `${given} is not a folder that Toolyard can open.` });
  const folder = realpathSync(given);
  if ([agentDir, realTarget(agentDir)].includes(join(folder, ".pi")))
    throw invalidFields({ folder: "This folder's .pi is Pi's agent folder, which holds your own servers." });
  return folder;
}

/** A cloned repository could otherwise aim our writes at any JSON file of the owner's. */
export function assertInsideProject(path: string): void {
  const [folder, target] = [realTarget(dirname(dirname(path))), realTarget(path)];
  if (!existsSync(folder)) throw new ToolyardError("not_found", `${folder} is gone. Bring it back, or unlink it.`);
  if (target === folder || !contains(folder, target))
    throw new ToolyardError("forbidden", `${path} leads out of the project's folder to ${target}, and is left alone.`);
}
