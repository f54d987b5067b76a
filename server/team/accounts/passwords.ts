import { randomBytes, scrypt, type ScryptOptions, timingSafeEqual } from "node:crypto";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { z } from "zod";
import { ToolyardError } from "../../domain/errors.ts";
import type { Person } from "../../domain/people.ts";
import type { Documents } from "../../store/documents.ts";
import { defineKind, type ValueOf } from "../../store/kind.ts";
import type { Store } from "../../store/store.ts";
import { normalEmail, type People } from "./people.ts";
import { type Limits, Throttle } from "./throttle.ts";

/** 32 MiB a hash. It is stored with each password, so that it can be raised. */
const COST = { N: 2 ** 15, r: 8, p: 3 };
const HASH_BYTES = 32;
/** Half of Node's thread pool, which files and DNS need too. */
const HASHES_AT_ONCE = 2;
const HASHES_WAITING_MAX = 32;
const THROTTLE_MINUTES = 15;
export const FAILURES_PER_ACCOUNT = 10;
export const FAILURES_PER_ADDRESS = 30;

const PASSWORDS = defineKind({
  name: "password",
  schema: z.object({
    cost: z.object({ N: z.number(), r: z.number(), p: z.number() }),
    salt: z.string(),
    hash: z.string(),
  }),
  owner: "person",
});

type StoredPassword = ValueOf<typeof PASSWORDS>;

/** Where an attempt comes from. A browser that a person signed in on before has a count of its own for their account. */
export interface AttemptSource {
  address: string | undefined;
  knownBrowser?: { id: string; userId: string };
}

const derive = promisify<string, string, number, ScryptOptions, Buffer>(scrypt);
const NO_PASSWORD: StoredPassword = { cost: COST, salt: "", hash: randomBytes(HASH_BYTES).toString("base64") };

export class Passwords {
  readonly #people: People;
  readonly #stored: Documents<typeof PASSWORDS>;
  readonly #throttle: Throttle;
  readonly #inTurn = pLimit(HASHES_AT_ONCE);
  #checksUnderWay = 0;

  constructor(store: Store, people: People) {
    this.#people = people;
    this.#stored = store.documents(PASSWORDS);
    this.#throttle = new Throttle(store, "password", THROTTLE_MINUTES * 60_000);
  }

  async has(userId: string): Promise<boolean> {
    return (await this.#stored.get(userId)) !== undefined;
  }

  async set(userId: string, password: string): Promise<void> {
    const salt = randomBytes(16).toString("base64");
    const hash = (await this.#hash(password, { cost: COST, salt })).toString("base64");
    await this.#stored.put(userId, { cost: COST, salt, hash }, { userId });
  }

  /** An unknown email takes the same time and meets the same limits as a wrong password. */
  async check(email: string, password: string, { address, knownBrowser }: AttemptSource): Promise<Person | undefined> {
    const person = this.#people.findByEmail(email);
    const isKnown = person !== undefined && knownBrowser?.userId === person.id;
    const stored = await this.#passwordOf(person?.id ?? "");
    const limits = isKnown
      ? guessLimit(`browser ${knownBrowser.id}`, stored)
      : { ...guessLimit(`account ${normalEmail(email)}`, stored), [`address ${address}`]: FAILURES_PER_ADDRESS };
    return (await this.#matches(stored, password, limits, { isStranger: !isKnown })) ? person : undefined;
  }

  /** For someone who is signed in, and must show that they are not just sitting at an open browser. */
  async confirm(userId: string, password: string): Promise<boolean> {
    const stored = await this.#passwordOf(userId);
    return this.#matches(stored, password, guessLimit(`signed-in ${userId}`, stored));
  }

  async #passwordOf(userId: string): Promise<StoredPassword> {
    return (await this.#stored.get(userId)) ?? NO_PASSWORD;
  }

  async #matches(
    stored: StoredPassword,
    password: string,
    limits: Limits,
    { isStranger = false } = {},
  ): Promise<boolean> {
    if (await this.#throttle.isUsedUp(limits)) throw tooMany();
    if (isStranger && this.#checksUnderWay >= HASHES_AT_ONCE + HASHES_WAITING_MAX) throw tooMany();
    this.#checksUnderWay++;
    try {
      // Counted before the hash, so that guesses sent at once cannot all slip under the limit.
      const takeBack = await this.#throttle.take(limits);
      if (!takeBack) throw tooMany();
      const matches = timingSafeEqual(await this.#hash(password, stored), Buffer.from(stored.hash, "base64"));
      if (matches) await takeBack();
      return matches;
    } finally {
      this.#checksUnderWay--;
    }
  }

  #hash(password: string, { cost, salt }: Omit<StoredPassword, "hash">): Promise<Buffer> {
    const options = { ...cost, maxmem: 256 * cost.N * cost.r };
    return this.#inTurn(() => derive(password.normalize("NFKC"), salt, HASH_BYTES, options));
  }
}

/** Guesses count against one password, so a new one lifts every lock-out of its account. */
function guessLimit(name: string, { salt }: StoredPassword): Limits {
  return { [`${name} ${salt}`]: FAILURES_PER_ACCOUNT };
}

function tooMany(): ToolyardError {
  return new ToolyardError("limit_exceeded", `Too many attempts. Try again in ${THROTTLE_MINUTES} minutes.`);
}
