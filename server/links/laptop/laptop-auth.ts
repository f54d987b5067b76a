import { hash } from "node:crypto";
import { type AuthEntry, AuthFile, authKey, type AuthServer } from "../../agent-files/auth-file.ts";
import type { WantedOutput } from "../file-plan.ts";
import type { FileOutcome, Round } from "./laptop-file.ts";
import type { Handed } from "./laptop-home.ts";
import type { AccessToken } from "./team-file.ts";

export type WantedKey = WantedOutput & { scope: string };

/** The keys that this machine has made on the team's server. */
export interface RemoteKeys {
  ids(): Promise<string[]>;
  create(wanted: WantedKey): Promise<{ id: string; secret: string }>;
  revoke(id: string): Promise<void>;
}

/** Kept in the entry, where Pi leaves unknown keys. It stops fitting when the person signs in with Pi itself. */
const markOf = (token: string): string => hash("sha256", token).slice(0, 16);

function isOurs(entry: AuthEntry | undefined): boolean {
  const token = entry?.tokens?.access_token;
  return typeof token === "string" && entry?.toolyardSync === markOf(token);
}

const isPersons = (entry: AuthEntry | undefined): boolean => Boolean(entry?.tokens) && !isOurs(entry);

/** Takes a token out of Pi's file, unless the person has replaced it with a sign-in of their own. */
export function takeBack(handed: Handed): Promise<void> {
  return new AuthFile(handed.agentDir).update(handed, (entry) => (isOurs(entry) ? undefined : entry));
}

/** Brings mcp-auth.json into step. It gets access tokens and tool-calling keys, never a refresh token. */
export async function syncAuth(
  { settings: { agentDir }, state, save, check }: Round,
  keys: RemoteKeys,
  wanted: readonly (AccessToken | WantedKey)[],
): Promise<FileOutcome> {
  const file = new AuthFile(agentDir);
  const byKey = new Map(wanted.map((server) => [authKey(server), server]));
  const mine = (): Handed[] => state.handed.filter((handed) => handed.agentDir === agentDir);
  const handedFor = (server: AuthServer): Handed | undefined => mine().find((it) => authKey(it) === authKey(server));
  const hasKeys = mine().some(({ keyId }) => keyId !== undefined);
  const liveKeys = new Set(hasKeys ? await keys.ids() : []);
  const forget = async (handed: Handed | undefined): Promise<void> => {
    if (handed?.keyId !== undefined && liveKeys.has(handed.keyId)) await keys.revoke(handed.keyId);
    state.handed = state.handed.filter((other) => other !== handed);
  };
  const notices: string[] = [];
  let isBehind = false;

  for (const handed of mine().filter((it) => !byKey.has(authKey(it)))) {
    isBehind = true;
    if (check) continue;
    await takeBack(handed);
    await forget(handed);
  }
  for (const server of byKey.values()) {
    const { name, url } = server;
    const [entry, handed] = [await file.read(server), handedFor(server)];
    if (isPersons(entry)) {
      notices.push(
        `"${name}" has a sign-in that sync did not write, which is kept. Drop it with: pi mcp logout ${name}`,
      );
      continue;
    }
    const works = "token" in server ? entry?.tokens?.access_token === server.token : liveKeys.has(handed?.keyId ?? "");
    if (handed && isOurs(entry) && works) continue;
    isBehind = true;
    if (check) continue;
    await forget(handed);
    const { id: keyId, secret } =
      "token" in server ? { id: undefined, secret: server.token } : await keys.create(server);
    const { expiresAt, scope } = "token" in server ? server : {};
    state.handed.push({ agentDir, name, url, keyId });
    await save();
    const tokens = { access_token: secret, token_type: "Bearer", scope };
    await file.update(server, (found) =>
      isPersons(found) ? found : { ...found, tokens, tokensExpireAt: expiresAt, toolyardSync: markOf(secret) },
    );
  }
  const written = isBehind && !check;
  return { file: file.path, written, inStep: written || !isBehind, questions: [], problems: [], notices };
}
