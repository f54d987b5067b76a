import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { PACKAGE_ROOT } from "../../../store/package-root.ts";
import { parseLine } from "../../kit/logs/line-reader.ts";
import type { ExtensionState, LogExtension, Reading } from "../../kit/logs/log-format.ts";
import { piRun } from "./pi-run.ts";
import { workOfRun } from "./run-trace.ts";

const FILE_NAME = "toolyard-traces.js";
const SHIPPED = join(PACKAGE_ROOT, "public", FILE_NAME);

/** The extension's file in Pi's agent folder, and the spool that it writes to. */
export class PiExtension implements LogExtension {
  readonly path: string;
  readonly spool: string;

  constructor(agentDir: string) {
    this.path = join(agentDir, "extensions", FILE_NAME);
    this.spool = join(agentDir, "toolyard-spool");
  }

  async state(): Promise<ExtensionState> {
    const installed = await readFile(this.path).catch(() => undefined);
    return !installed ? "absent" : installed.equals(await readFile(SHIPPED)) ? "installed" : "different";
  }

  async install(): Promise<void> {
    await mkdir(dirname(this.path), { recursive: true });
    await writeFileAtomic(this.path, await readFile(SHIPPED));
  }

  remove(): Promise<void> {
    return rm(this.path, { force: true });
  }

  /** The extension records only while this folder exists. */
  async openSpool(): Promise<void> {
    await mkdir(this.spool, { recursive: true, mode: 0o700 });
  }

  removeSpool(): Promise<void> {
    return rm(this.spool, { recursive: true, force: true });
  }

  async drain({ onWork, signal }: Reading): Promise<void> {
    for (const name of await readdir(this.spool).catch(() => [])) {
      if (!name.endsWith(".json")) continue;
      const path = join(this.spool, name);
      const run = parseLine(piRun, await readFile(path, { signal }));
      if (run) await onWork([workOfRun(run)]);
      await rm(path);
    }
  }
}
