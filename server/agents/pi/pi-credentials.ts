import { unwatchFile, watchFile } from "node:fs";
import { ToolyardError } from "../../domain/errors.ts";
import { KEY_PREFIX } from "../../domain/settings.ts";
import { clearLitterBeside } from "../../files/litter.ts";
import { withRefreshLock } from "../../files/locks.ts";
import { stampOf } from "../../files/text-file.ts";
import type { CredentialFile } from "../../upstream/oauth/credential-file.ts";
import { type Credential, readCredential } from "../../upstream/oauth/credential.ts";
import type { ServerSignInTarget } from "../../upstream/oauth/target.ts";
import { type AuthEntry, AuthFile, authKey, type AuthServer } from "./auth-file.ts";

const POLL_MS = 500;

const serverOf = ({ name, entry }: ServerSignInTarget): AuthServer => ({ name, url: entry.url });
const isGatewayKey = (entry?: AuthEntry): boolean => String(entry?.tokens?.access_token).startsWith(KEY_PREFIX);

/** The sign-ins in Pi's `mcp-auth.json`, under Pi's own locks. */
export function openPiCredentials(agentDir: string): CredentialFile {
  const file = new AuthFile(agentDir);
  clearLitterBeside(file.path);

  function credentialIn(entry: AuthEntry | undefined): Credential | undefined {
    if (isGatewayKey(entry))
      throw new ToolyardError("conflict", `Its entry in ${file.path} holds a Toolyard key, and is left alone.`);
    return readCredential(entry);
  }

  return {
    stamp: () => stampOf(file.path),
    watch(onChange) {
      // Polling follows a symlink, and a folder that does not exist yet.
      watchFile(file.path, { interval: POLL_MS, persistent: false }, onChange);
      return () => unwatchFile(file.path, onChange);
    },
    read: async (target) => credentialIn(await file.read(serverOf(target))),
    async replace(target, credential, isExpected) {
      let entry: AuthEntry | undefined;
      await file.update(serverOf(target), (found) => {
        if (isGatewayKey(found) || !isExpected(readCredential(found))) return (entry = found);
        const { discovery, clientInformation, tokens, tokensExpireAt } = credential ?? {};
        return (entry = credential && { ...found, discovery, clientInformation, tokens, tokensExpireAt });
      });
      return credentialIn(entry);
    },
    withRefreshLock: (target, work) => withRefreshLock(agentDir, authKey(serverOf(target)), work),
  };
}
