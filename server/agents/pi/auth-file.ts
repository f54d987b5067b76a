import { appendFileSync, chownSync, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { attempt, ToolyardError } from "../../domain/errors.ts";
import { namespaceOf } from "../../domain/tool-names.ts";
import { isJsonObject } from "../../domain/tools.ts";
import { withFileLock } from "../../files/locks.ts";
import { fileProblem } from "../../files/file-problem.ts";
import { draftPathOf } from "../../files/litter.ts";

export const AUTH_FILE_NAME = "mcp-auth.json";

/** One server's sign-in, in Pi's layout. The file is anyone's to edit, so check a field before relying on it. */
export interface AuthEntry {
  /** Pi wipes an entry whose `serverUrl` is not the URL in its key. */
  serverUrl?: string;
  tokens?: { access_token: string; token_type: string; refresh_token?: string; expires_in?: number; scope?: string };
  /** Epoch milliseconds. */
  tokensExpireAt?: number;
  [other: string]: unknown;
}

type AuthEntries = Record<string, AuthEntry | undefined>;

/** A server as Pi's mcp.json names it. */
export interface AuthServer {
  name: string;
  url: string;
}

export function authKey({ name, url }: AuthServer): string {
  return `${namespaceOf(name)}|${new URL(url).href}`;
}

/** Pi's `mcp-auth.json`. A file that cannot be parsed rejects with `conflict`, and is never written over. */
export class AuthFile {
  readonly path: string;

  constructor(agentDir: string) {
    this.path = join(agentDir, AUTH_FILE_NAME);
  }

  async read(server: AuthServer): Promise<AuthEntry | undefined> {
    if (!existsSync(this.path)) return undefined;
    const entries = this.#parse(await withFileLock(this.path, () => readFileSync(this.path, "utf8")));
    return entries[storedKey(entries, server)] ?? undefined;
  }

  /** `change` gets the entry as it is now, and returns the new one, or undefined to delete it. It may run twice. */
  async update(server: AuthServer, change: (entry: AuthEntry | undefined) => AuthEntry | undefined): Promise<void> {
    if (!existsSync(this.path)) {
      if (!change(undefined)) return;
      try {
        mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
        appendFileSync(this.path, "", { mode: 0o600 });
      } catch (error) {
        throw fileProblem(this.path, "written", error);
      }
    }
    await withFileLock(this.path, () => {
      const entries = this.#parse(readFileSync(this.path, "utf8"));
      const key = storedKey(entries, server);
      const before = JSON.stringify(entries[key]);
      const entry = change(entries[key] ?? undefined);
      if (JSON.stringify(entry) === before) return;
      const next = {
        ...entries,
        [key]: undefined,
        [authKey(server)]: entry && { ...entry, serverUrl: new URL(server.url).href },
      };
      this.#replace(`${JSON.stringify(next, null, 2)}\n`);
    });
  }

  /** There is no flush, which could outlast Pi's wait for the lock. */
  #replace(text: string): void {
    const target = realpathSync(this.path);
    const draft = draftPathOf(target);
    try {
      writeFileSync(draft, text, { flag: "wx", mode: 0o600 });
      const { uid, gid } = statSync(target);
      if (process.getuid?.() === 0 && uid !== 0) chownSync(draft, uid, gid);
      renameSync(draft, target);
    } catch (error) {
      if (existsSync(draft)) rmSync(draft);
      throw fileProblem(this.path, "written", error);
    }
  }

  #parse(text: string): AuthEntries {
    // The parser's own message quotes the text, which holds tokens.
    const entries: unknown = attempt(() => JSON.parse(text.trim() || "{}"));
    if (isJsonObject(entries)) return entries as AuthEntries;
    throw new ToolyardError("conflict", `${this.path} is not a JSON object, so it was left alone. Mend or delete it.`);
  }
}

/** Older versions of Pi keyed an entry by its URL alone. */
function storedKey(entries: AuthEntries, server: AuthServer): string {
  const key = authKey(server);
  const oldKey = new URL(server.url).href;
  return !entries[key] && entries[oldKey] ? oldKey : key;
}
