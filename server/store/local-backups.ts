import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { Worker } from "node:worker_threads";
import { messageOf, ToolyardError } from "../domain/errors.ts";
import { throughDraft } from "./draft-file.ts";
import { isDamage } from "./failures.ts";

const DAY_MS = 24 * 3_600_000;
const KEPT = { daily: 3, "before-migration": 2 };
const NAME = /^(daily|before-migration)-([\d-]+T\d\d)-(\d\d)-([\d.]+Z)\.backup$/;

type Reason = keyof typeof KEPT;

const folderOf = (home: string): string => join(home, "backups");

/** Newest first. One that is dated ahead, by a clock that was wrong, counts as that much older. */
export function localBackups(home: string): { file: string; reason: Reason; madeAt: number }[] {
  const folder = folderOf(home);
  const age = ({ madeAt }: { madeAt: number }): number => Math.abs(Date.now() - madeAt);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((name) => {
      const [, reason, ...time] = NAME.exec(name) ?? [];
      return reason ? [{ file: join(folder, name), reason: reason as Reason, madeAt: Date.parse(time.join(":")) }] : [];
    })
    .sort((a, b) => age(a) - age(b));
}

/** A migration does not run without its backup. */
export async function backUpBeforeMigration(home: string, write: (draft: string) => unknown): Promise<void> {
  await addBackup(home, "before-migration", write).catch((error: unknown) => {
    if (isDamage(error)) throw error;
    throw new ToolyardError(
      "conflict",
      `This version must migrate the database, and could not first back it up in ${folderOf(home)}: ${messageOf(error)}. Make room there and try again. Nothing was changed.`,
    );
  });
}

/** Backs an SQLite file up, unless that was done within a day. It reads every page, so a damaged file pushes no good backup out. */
export async function backUpDaily(home: string, file: string): Promise<void> {
  const last = localBackups(home).find(({ reason }) => reason === "daily");
  if (last && Math.abs(Date.now() - last.madeAt) < DAY_MS) return;
  const { bavail, bsize } = statfsSync(home);
  const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  const bytes = sizeOf(file) + sizeOf(`${file}-wal`);
  if (bavail * bsize < 2 * bytes) throw new Error(`A backup would take most of the room that is left in ${home}.`);
  await addBackup(home, "daily", async (draft) => {
    const program = new URL(`./backup-worker${extname(import.meta.filename)}`, import.meta.url);
    await once(new Worker(program, { workerData: { file, draft }, execArgv: [] }), "exit");
  });
}

/** The old ones go only once the new one is whole. */
async function addBackup(home: string, reason: Reason, write: (draft: string) => unknown): Promise<void> {
  const folder = folderOf(home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const name = `${reason}-${new Date().toISOString().replaceAll(":", "-")}.backup`;
  await throughDraft(join(folder, name), write, join(folder, "draft.partial"));
  const sameKind = localBackups(home).filter((backup) => backup.reason === reason);
  for (const { file } of sameKind.slice(KEPT[reason])) rmSync(file);
}
