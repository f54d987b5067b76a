import type { Credential } from "./credential.ts";
import type { ServerSignInTarget } from "./target.ts";

/** An agent's file that holds the owner's sign-ins to servers, and that the agent changes too. */
export interface CredentialFile {
  /** Differs whenever the file may have changed. It is asked before each of the owner's requests. */
  stamp(): string;
  /** Returns the function that stops watching. */
  watch(onChange: () => void): () => void;
  /** This and `replace` reject when the file is broken, or the entry is not ours to use. */
  read(target: ServerSignInTarget): Promise<Credential | undefined>;
  /** Writes only over what `isExpected`. Resolves to what the file then holds. */
  replace(
    target: ServerSignInTarget,
    credential: Credential | undefined,
    isExpected: (found: Credential | undefined) => boolean,
  ): Promise<Credential | undefined>;
  /** Runs `work` while the agent cannot spend this sign-in's refresh token. */
  withRefreshLock<T>(target: ServerSignInTarget, work: () => Promise<T>): Promise<T>;
}
