import { type FSWatcher, watch } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { parse } from "jsonc-parser";
import type { Settings } from "../../../domain/settings.ts";
import { isJsonObject, type JsonObject } from "../../../domain/tools.ts";

/** One of Pi's JSON files, or nothing when it is missing or broken. */
export async function peekAt(path: string): Promise<JsonObject> {
  const value: unknown = parse(await readFile(path, "utf8").catch(() => ""));
  return isJsonObject(value) ? value : {};
}

/** Finds Pi's session files, and watches their folders so that nothing is polled while Pi is idle. */
export class SessionFolders {
  readonly #settings: Settings;
  readonly #onChange: (sessionFile?: string) => void;
  #watchers: FSWatcher[] = [];

  /** `onChange` gets no path when a folder may have come or gone. */
  constructor(settings: Settings, onChange: (sessionFile?: string) => void) {
    this.#settings = settings;
    this.#onChange = onChange;
  }

  /** Every session file. The watchers are made anew, since one does not follow a folder that was replaced. */
  async list(): Promise<string[]> {
    const { agentDir, environment } = this.#settings;
    const { sessionDir } = await peekAt(join(agentDir, "settings.json"));
    const flatFolders = [environment.PI_CODING_AGENT_SESSION_DIR, sessionDir]
      .flatMap((folder) => (typeof folder === "string" ? [folder.replace(/^~(?=$|[/\\])/, () => homedir())] : []))
      .filter((folder) => isAbsolute(folder));
    const outdated = this.#watchers;
    this.#watchers = [];
    this.watch(agentDir, (name) => (name === "sessions" || name === "settings.json") && this.#onChange());
    const files = await this.#filesIn(join(agentDir, "sessions"), { nested: true });
    for (const folder of flatFolders) files.push(...(await this.#filesIn(folder, { nested: false })));
    for (const watcher of outdated) watcher.close();
    return files;
  }

  /** Lasts until the next `list`. */
  watch(folder: string, onName: (name: string) => void): void {
    try {
      const watcher = watch(folder, { persistent: false }, (_event, name) => onName(name ?? ""));
      this.#watchers.push(watcher.on("error", () => watcher.close()));
    } catch {
      // The folder is missing, or the system has no watcher left. The regular listing still finds its files.
    }
  }

  close(): void {
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  async #filesIn(folder: string, { nested }: { nested: boolean }): Promise<string[]> {
    this.watch(folder, (name) =>
      name.endsWith(".jsonl") ? this.#onChange(join(folder, name)) : nested && this.#onChange(),
    );
    const files: string[][] = [];
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.name.endsWith(".jsonl")) files.push([path]);
      else if (nested && !entry.isFile()) files.push(await this.#filesIn(path, { nested: false }));
    }
    return files.flat();
  }
}
