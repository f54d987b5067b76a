import type { Keys } from "../accounts/keys.ts";
import type { AuthFile } from "../agent-files/auth-file.ts";
import type { WantedOutput } from "./file-plan.ts";
import type { Output } from "./link-state.ts";

/** The keys of entries that point at Toolyard. They live in `mcp-auth.json`, so a project's file stays safe to commit. */
export class LinkKeys {
  readonly #keys: Keys;
  readonly #authFile: AuthFile;

  constructor(keys: Keys, authFile: AuthFile) {
    this.#keys = keys;
    this.#authFile = authFile;
  }

  /** Reuses a key that Pi still has. A new one is `remember`ed before Pi gets it, so that a crash leaves none behind. */
  async provide(
    wanted: WantedOutput,
    known: readonly Output[],
    holder: { userId: string; scopeId: string },
    remember: (known: Output[]) => Promise<void>,
  ): Promise<Output> {
    const { name, url, server } = wanted;
    const token = (await this.#authFile.read(wanted))?.tokens?.access_token;
    const working = known.find((output) => output.name === name && output.url === url && this.#isKey(output, token));
    if (working) return working;
    const { key, secret } = await this.#keys.create({ ...holder, server, label: `Pi's entry "${name}"` });
    const output = { name, url, keyId: key.id };
    try {
      await remember([...known, output]);
      await this.#authFile.update(wanted, () => ({ tokens: { access_token: secret, token_type: "Bearer" } }));
    } catch (error) {
      await this.#keys.revoke(key.id);
      await remember([...known]);
      throw error;
    }
    return output;
  }

  /** Revokes the keys that are no longer used, and takes them out of Pi's file. */
  async retire(known: readonly Output[], used: readonly Output[]): Promise<void> {
    for (const output of known.filter(({ keyId }) => !used.some((kept) => kept.keyId === keyId))) {
      await this.#keys.revoke(output.keyId);
      if (!used.some(({ name, url }) => name === output.name && url === output.url))
        await this.#authFile.delete(output);
    }
  }

  #isKey({ keyId }: Output, token: unknown): boolean {
    const key = this.#keys.get(keyId);
    return key !== undefined && typeof token === "string" && token.endsWith(key.hint);
  }
}
