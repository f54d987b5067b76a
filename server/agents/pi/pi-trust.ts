import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { withFileLock } from "../../files/locks.ts";
import { type JsonFile, readJsonFile } from "./mcp-file.ts";

export const TRUST_FILE_NAME = "trust.json";

export interface FolderTrust {
  /** With `undecided`, Pi asks in a session, and skips the folder's files when it cannot ask. */
  state: "trusted" | "refused" | "undecided";
  /** The folder whose entry in `trust.json` decides, or the setting that does. */
  decidedBy?: string;
}

/** Pi overwrites `trust.json` and `settings.json` in place, under a lock that readers need too. */
export async function readLockedJson(path: string): Promise<JsonFile> {
  return existsSync(path) ? withFileLock(path, () => readJsonFile(path)) : { text: undefined, document: {} };
}

/** Whether Pi loads the project files of a folder, which is given by its real path. */
export async function readFolderTrust(agentDir: string, folder: string): Promise<FolderTrust> {
  const { document: decisions } = await readLockedJson(join(agentDir, TRUST_FILE_NAME));
  for (let at = folder, below = ""; at !== below; below = at, at = dirname(at))
    if (typeof decisions[at] === "boolean") return { state: decisions[at] ? "trusted" : "refused", decidedBy: at };
  const { defaultProjectTrust } = (await readLockedJson(join(agentDir, "settings.json"))).document;
  if (defaultProjectTrust !== "always" && defaultProjectTrust !== "never") return { state: "undecided" };
  return { state: defaultProjectTrust === "always" ? "trusted" : "refused", decidedBy: "defaultProjectTrust" };
}
