import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { PACKAGE_ROOT } from "../../../store/package-root.ts";
import { parseLine } from "../../kit/logs/line-reader.ts";
import type { LogExtension } from "../../kit/logs/log-format.ts";
import { piRun } from "./pi-run.ts";
import { workOfRun } from "./run-trace.ts";

const FILE_NAME = "toolyard-traces.js";
const SHIPPED = join(PACKAGE_ROOT, "public", FILE_NAME);

/** The extension's file in Pi's agent folder, and the spool that it writes to. */
export function piExtension(agentDir: string): LogExtension {
  const path = join(agentDir, "extensions", FILE_NAME);
  const spool = join(agentDir, "toolyard-spool");
  return {
    path,
    spool,
    async state() {
      const installed = await readFile(path).catch(() => undefined);
      return !installed ? "absent" : installed.equals(await readFile(SHIPPED)) ? "installed" : "different";
    },
    async install() {
      await mkdir(dirname(path), { recursive: true });
      await writeFileAtomic(path, await readFile(SHIPPED));
    },
    remove: () => rm(path, { force: true }),
    // The extension records only while this folder exists.
    openSpool: async () => void (await mkdir(spool, { recursive: true, mode: 0o700 })),
    removeSpool: () => rm(spool, { recursive: true, force: true }),
    async drain({ onWork, signal }) {
      for (const name of await readdir(spool).catch(() => [])) {
        if (!name.endsWith(".json")) continue;
        const run = parseLine(piRun, await readFile(join(spool, name), { signal }));
        if (run) await onWork([workOfRun(run)]);
        await rm(join(spool, name));
      }
    },
  };
}
