import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { parseSpooledRun, type PiRun } from "./pi-session.ts";
import { PACKAGE_ROOT } from "../../../store/package-root.ts";

const FILE_NAME = "toolyard-traces.js";
const SHIPPED = join(PACKAGE_ROOT, "public", FILE_NAME);

/** `different` is another version's copy, or an edited one. */
export type ExtensionState = "absent" | "installed" | "different";

/** The extension's file in Pi's agent folder, and the spool that it writes to. */
export class PiExtension {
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

  /** Hands over each finished record, then deletes it. */
  async drain(onRun: (run: PiRun) => Promise<void>, signal: AbortSignal): Promise<void> {
    for (const name of await readdir(this.spool).catch(() => [])) {
      if (!name.endsWith(".json")) continue;
      const path = join(this.spool, name);
      const run = parseSpooledRun(await readFile(path, { signal }));
      if (run) await onRun(run);
      await rm(path);
    }
  }
}
