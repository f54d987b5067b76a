import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { MIB } from "./observe.ts";

const DISK_MIB = 16;
const mountArguments = (folder: string) => ["-t", "tmpfs", "-o", `size=${DISK_MIB}m,mode=700`, "tmpfs", folder];

function tryMounting() {
  const folder = mkdtempSync(join(tmpdir(), "yard-disk-"));
  const isMounted = process.platform === "linux" && spawnSync("mount", mountArguments(folder)).status === 0;
  if (isMounted) execFileSync("umount", [folder]);
  else process.stderr.write("SKIPPED: this user may not mount a tmpfs, so no full or read-only disk is tried.\n");
  rmdirSync(folder);
  return isMounted;
}

export const mayMount = tryMounting();

/** Gives a scratch folder a small disk of its own, until the test ends. */
export function smallDisk(folder: string) {
  mkdirSync(folder, { recursive: true });
  execFileSync("mount", mountArguments(folder));
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  const ballast = join(folder, "ballast");
  const remount = (mode: string) => void execFileSync("mount", ["-o", `remount,${mode}`, folder]);
  return {
    fill() {
      try {
        appendFileSync(ballast, Buffer.alloc(DISK_MIB * MIB + 1));
      } catch (error: any) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free: () => rmSync(ballast),
    makeReadOnly: () => remount("ro"),
    makeWritable: () => remount("rw"),
  };
}
