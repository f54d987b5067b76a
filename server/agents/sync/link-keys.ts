import { hash } from "node:crypto";
import { type AuthEntry, AuthFile, authKey, type AuthServer } from "../pi/auth-file.ts";
import type { WantedOutput } from "./file-plan.ts";

export interface AccessToken extends AuthServer {
  token: string;
  /** Epoch milliseconds. */
  expiresAt?: number;
  scope?: string;
}

/** An entry of mcp-auth.json that Toolyard has filled. */
export interface Handed extends AuthServer {
  keyId?: string;
}

/** Where one machine's keys come from, and where it notes what it has handed to Pi. */
export interface Machine {
  agentDir: string;
  handed: Handed[];
  /** Change nothing. */
  check?: boolean;
  /** Take nothing back yet. */
  keepsOthers?: boolean;
  list(): Promise<{ id: string; server: string | null }[]>;
  create(wanted: WantedOutput, label: string): Promise<{ key: { id: string }; secret: string }>;
  revoke(id: string): Promise<unknown>;
  save(handed: Handed[]): Promise<void>;
}

/** Kept in the entry, where Pi leaves unknown keys. It stops fitting when the person signs in with Pi itself. */
const markOf = (token: string): string => hash("sha256", token).slice(0, 16);

function isOurs(entry: AuthEntry | undefined, handed: Handed | undefined): boolean {
  const { access_token: token, refresh_token } = entry?.tokens ?? {};
  // Release 0.1.0 did not mark the keys on the host.
  if (entry?.toolyardSync === undefined) return Boolean(handed?.keyId && token && !refresh_token);
  return typeof token === "string" && entry.toolyardSync === markOf(token);
}

/** Takes a token out of Pi's file, unless the person has replaced it with a sign-in of their own. */
export function takeBack(agentDir: string, handed: Handed): Promise<void> {
  return new AuthFile(agentDir).update(handed, (entry) => (isOurs(entry, handed) ? undefined : entry));
}

/**
 * Brings mcp-auth.json into step, so that an mcp.json needs no key. It never gets a refresh token.
 * A new key is noted before Pi gets it, so that a crash leaves none behind.
 */
export async function syncAuth(
  machine: Machine,
  wanted: readonly (AccessToken | WantedOutput)[],
): Promise<{ isBehind: boolean; notices: string[] }> {
  const file = new AuthFile(machine.agentDir);
  const byKey = new Map(wanted.map((server) => [authKey(server), server]));
  const all = new Map(machine.handed.map((handed) => [authKey(handed), handed]));
  const keys = machine.handed.some(({ keyId }) => keyId) ? await machine.list() : [];
  const liveKeys = new Map<unknown, string | null>(keys.map(({ id, server }) => [id, server]));
  const outcome = { isBehind: false, notices: [] as string[] };
  /** Resolves to false when nothing may change. */
  const retire = async (handed: Handed | undefined): Promise<boolean> => {
    outcome.isBehind = true;
    if (!machine.check && handed?.keyId && liveKeys.has(handed.keyId)) await machine.revoke(handed.keyId);
    return !machine.check;
  };
  for (const [key, handed] of machine.keepsOthers ? [] : all) {
    if (byKey.has(key) || !(await retire(handed))) continue;
    await takeBack(machine.agentDir, handed);
    all.delete(key);
    await machine.save([...all.values()]);
  }
  for (const [key, server] of byKey) {
    const [{ name, url }, handed, entry] = [server, all.get(key), await file.read(server)];
    const isPersons = (found?: AuthEntry): boolean => Boolean(found?.tokens) && !isOurs(found, handed);
    const works =
      "token" in server
        ? entry?.tokens?.access_token === server.token
        : liveKeys.get(handed?.keyId) === (server.server ?? null);
    if (isPersons(entry))
      outcome.notices.push(`Pi keeps its own sign-in for "${name}". To use Toolyard's, run: pi mcp logout ${name}`);
    if (isPersons(entry) || (handed && entry?.tokens && works) || !(await retire(handed))) continue;
    const made = "token" in server ? { secret: server.token } : await machine.create(server, `Pi's entry "${name}"`);
    await machine.save([...all.set(key, { name, url, keyId: "key" in made ? made.key.id : undefined }).values()]);
    const { expiresAt, scope } = "token" in server ? server : {};
    const tokens = { access_token: made.secret, token_type: "Bearer", scope };
    const filled = { tokens, tokensExpireAt: expiresAt, toolyardSync: markOf(made.secret) };
    await file.update(server, (found) => (isPersons(found) ? found : { ...found, ...filled }));
  }
  return outcome;
}
