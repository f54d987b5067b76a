import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { systemCode, ToolyardError } from "../../../domain/errors.ts";
import type { Handed } from "../link-keys.ts";
import type { FileMemory } from "../reconcile.ts";
import type { Launch } from "../secret-commands.ts";

/** What `toolyard login` keeps. The credential is for `url` alone. */
export interface Login {
  url: string;
  credential: string;
  keyId: string;
}

export interface LaptopState {
  /** The server that all of this is about. */
  url: string;
  /** Project slugs by real path. */
  folders: Record<string, string>;
  ownUnlinked?: boolean;
  /** By path. `mayRun` has the ids of the questions about its programs that got a yes. */
  files: Record<string, FileMemory & { identities?: [name: string, identity: string][]; mayRun?: string[] }>;
  handed: (Handed & { agentDir: string })[];
  launch?: Launch;
}

const loginPath = (home: string): string => join(home, "login.json");
const statePath = (home: string): string => join(home, "synced.json");

function read<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8")) as T;
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return undefined;
    // The parser's own message quotes the text, which holds a credential.
    throw new ToolyardError("conflict", `${path} cannot be read. Delete it, and run toolyard login again.`);
  }
}

async function write(home: string, path: string, value: object): Promise<void> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  await (await import("write-file-atomic")).default(path, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600 });
}

export function readLogin(home: string): Login | undefined {
  return read(loginPath(home));
}

export function saveLogin(home: string, login: Login): Promise<void> {
  return write(home, loginPath(home), login);
}

export function forgetLogin(home: string): void {
  rmSync(loginPath(home), { force: true });
}

/** Another server's projects may have the same slugs, so its links do not carry over. */
export function readState(home: string, url: string): LaptopState {
  const state = read<LaptopState>(statePath(home));
  return state?.url === url ? state : { url, folders: {}, files: {}, handed: [] };
}

/** Runs `work` while no other command can change the state. `save` stores what it has changed so far. */
export async function withState<T>(
  home: string,
  url: string,
  work: (state: LaptopState, save: () => Promise<void>) => Promise<T>,
): Promise<T> {
  const { withRefreshLock } = await import("../../../files/locks.ts");
  return withRefreshLock(home, statePath(home), () => {
    const state = readState(home, url);
    let saved = JSON.stringify(state);
    return work(state, async () => {
      if (JSON.stringify(state) !== saved) await write(home, statePath(home), state);
      saved = JSON.stringify(state);
    });
  });
}
