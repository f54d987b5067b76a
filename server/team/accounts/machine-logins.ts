import { randomInt } from "node:crypto";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import type { Key, Keys } from "./keys.ts";
import { Throttle } from "./throttle.ts";
import { hashToken, randomToken } from "./tokens.ts";

export const MACHINE_LOGIN_SECONDS = 600;
const STARTS_PER_ADDRESS = 30;
const STARTS_IN_ALL = 1000;
/** No vowels, so that a code spells nothing, and nothing that looks like a digit. */
const CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ";

/** By code. */
const WAITING = defineKind({
  name: "machine-login",
  schema: z.object({
    machine: z.string(),
    address: z.string().optional(),
    startedAt: z.string(),
    pollHash: z.string(),
  }),
  owner: "installation",
  keptMs: MACHINE_LOGIN_SECONDS * 1000,
});

/** By the hash of the poll token. Null is a refusal. */
const ANSWERS = defineKind({
  name: "machine-login-answer",
  schema: z.object({ machine: z.string(), userId: z.string().nullable() }),
  owner: "installation",
  keptMs: MACHINE_LOGIN_SECONDS * 1000,
});

export type MachineLoginState =
  { state: "waiting" | "denied" | "expired" } | { state: "approved"; key: Key; secret: string };

/** `toolyard login`: a machine asks, a person approves its code in the browser, and the machine collects its credential. */
export class MachineLogins {
  readonly #keys: Keys;
  readonly #waiting: Documents<typeof WAITING>;
  readonly #answers: Documents<typeof ANSWERS>;
  readonly #throttle: Throttle;

  constructor(store: Store, keys: Keys) {
    this.#keys = keys;
    this.#waiting = store.documents(WAITING);
    this.#answers = store.documents(ANSWERS);
    this.#throttle = new Throttle(store, "machine-login", MACHINE_LOGIN_SECONDS * 1000);
  }

  async start(machine: string, address: string | undefined): Promise<{ code: string; pollToken: string }> {
    const limits = { [`address ${address}`]: STARTS_PER_ADDRESS, all: STARTS_IN_ALL };
    if ((await this.#throttle.isUsedUp(limits)) || !(await this.#throttle.take(limits)))
      throw new ToolyardError("limit_exceeded", "Too many logins were started. Try again in ten minutes.");
    const half = (): string => Array.from({ length: 4 }, () => CODE_LETTERS[randomInt(CODE_LETTERS.length)]).join("");
    const code = `${half()}-${half()}`;
    const pollToken = `${code}.${randomToken()}`;
    const login = { machine, address, startedAt: new Date().toISOString(), pollHash: hashToken(pollToken) };
    await this.#waiting.put(code, login);
    return { code, pollToken };
  }

  async waiting(code: string): Promise<ValueOf<typeof WAITING>> {
    const login = await this.#waiting.get(code);
    if (!login) throw new ToolyardError("not_found", "That code is wrong, used or expired. Run toolyard login again.");
    return login;
  }

  /** `userId` is null to refuse. Resolves to the machine's name. */
  async answer(code: string, userId: string | null): Promise<string> {
    const { machine, pollHash } = await this.waiting(code);
    // The answer comes first, so that a poll in between never finds neither.
    await this.#answers.put(pollHash, { machine, userId }, { userId: userId ?? undefined });
    await this.#waiting.delete(code);
    return machine;
  }

  /** Withdraws what a person has approved and no machine has collected yet. */
  async cancelApproved(userId: string): Promise<void> {
    await this.#answers.deleteAll({ userId });
  }

  /** The credential is made when it is collected, so it is never stored. */
  async poll(pollToken: string): Promise<MachineLoginState> {
    const pollHash = hashToken(pollToken);
    if ((await this.#waiting.get(pollToken.split(".")[0] ?? ""))?.pollHash === pollHash) return { state: "waiting" };
    const answer = await this.#answers.take(pollHash);
    if (!answer) return { state: "expired" };
    const { userId, machine: label } = answer;
    if (userId === null) return { state: "denied" };
    return {
      state: "approved",
      ...(await this.#keys.create({ userId, scopeId: userId, label, kind: "machine", manage: true })),
    };
  }
}
