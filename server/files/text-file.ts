import { accessSync, constants, existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { renameSync, statSync } from "node:fs";
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { systemCode } from "../domain/errors.ts";
import { fileProblem } from "./file-problem.ts";
import { draftPathOf } from "./litter.ts";

const FILE_MAX_BYTES = 16 * 1024 * 1024;
const PRIVATE_MODE = 0o600;

/** The text with its BOM, or undefined when there is no such file. */
export function readTextFile(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > FILE_MAX_BYTES) throw new Error("it is larger than 16 MiB");
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (error) {
    throw fileProblem(path, "read", error);
  }
}

/** Where a write to the path lands, also when the file, its folder or a symlink's target does not exist yet. */
export function realTarget(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if (systemCode(error) !== "ENOENT") throw fileProblem(path, "read", error);
    const folder = realTarget(dirname(path));
    const isSymlink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isSymlink ? realTarget(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
}

export interface Replacement {
  /** The text that the change was based on. */
  expected: string | undefined;
  text: string;
  /** Only its owner may read the new file. */
  isPrivate?: boolean;
  /** For the files that Pi locks. */
  underLock?: boolean;
}

/**
 * Replaces a file in one step, and keeps its mode and any symlink to it.
 * Pi takes no lock on mcp.json, so this writes nothing and resolves to false when the file no longer holds `expected`.
 */
export async function replaceTextFile(
  path: string,
  { expected, text, isPrivate, underLock }: Replacement,
): Promise<boolean> {
  const target = realTarget(path);
  const draft = draftPathOf(target);
  try {
    await mkdir(dirname(target), { recursive: true });
    // A rename would go past a file that someone made read-only on purpose.
    if (existsSync(target)) accessSync(target, constants.W_OK);
    const mode = isPrivate ? PRIVATE_MODE : statSync(target, { throwIfNoEntry: false })?.mode;
    await writeFile(draft, text, { flag: "wx", flush: true, mode });
    if (mode !== undefined) await chmod(draft, mode);
    // Nothing is awaited between the look and the rename, which leaves another writer the least room.
    const swap = (): boolean => {
      if (readTextFile(path) !== expected) return false;
      renameSync(draft, target);
      return true;
    };
    if (!underLock || expected === undefined) return swap();
    return await (await import("./locks.ts")).withFileLock(path, swap);
  } catch (error) {
    throw fileProblem(path, "written", error);
  } finally {
    if (existsSync(draft)) await rm(draft);
  }
}

/** Differs whenever the file may have changed. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  } catch (error) {
    return String(systemCode(error));
  }
}
