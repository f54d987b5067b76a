import { type FSWatcher, watch } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { attempt } from "../../domain/errors.ts";
import type { LogFolder } from "../kit/logs/log-format.ts";

/** Finds an agent's logs, and watches their folders so that nothing is polled while the agent is idle. */
export class LogFolders {
  readonly #onChange: (log?: string) => void;
  #watchers: FSWatcher[] = [];

  /** `onChange` gets no path when a folder may have come or gone. */
  constructor(onChange: (log?: string) => void) {
    this.#onChange = onChange;
  }

  /** Every log. The watchers are made anew, since one does not follow a folder that was replaced. */
  async list(folders: readonly LogFolder[]): Promise<Set<string>> {
    const outdated = this.#watchers;
    this.#watchers = [];
    const logs = new Set<string>();
    for (const folder of folders) await this.#walk(folder, logs);
    for (const watcher of outdated) watcher.close();
    return logs;
  }

  /** Lasts until the next `list`. */
  watch(folder: string, onName: (name: string) => void): void {
    // Where the folder is missing, or the system has no watcher left, the regular listing still finds its files.
    const watcher = attempt(() => watch(folder, { persistent: false }, (_event, name) => onName(name ?? "")));
    if (watcher) this.#watchers.push(watcher.on("error", () => watcher.close()));
  }

  close(): void {
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  async #walk({ path, levels: [level, ...deeper] }: LogFolder, logs: Set<string>): Promise<void> {
    const wanted = (name: string): string | undefined => {
      const part = level?.exec(name)?.[0];
      return part && join(path, part);
    };
    this.watch(path, (name) => wanted(name) && this.#onChange(deeper.length > 0 ? undefined : wanted(name)));
    for (const entry of await readdir(path, { withFileTypes: true }).catch(() => [])) {
      const found = wanted(entry.name);
      if (found && deeper.length === 0) logs.add(found);
      else if (found && !entry.isFile()) await this.#walk({ path: found, levels: deeper }, logs);
    }
  }
}
