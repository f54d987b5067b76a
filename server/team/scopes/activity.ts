import { InFlight } from "../../domain/in-flight.ts";
import type { Keys } from "../accounts/keys.ts";
import type { People } from "../accounts/people.ts";
import { ToolyardError } from "../../domain/errors.ts";
import { ACCOUNT_ROLES, type Caller } from "../../domain/people.ts";
import type { Changes } from "../../store/changes.ts";
import type { Scopes } from "./scopes.ts";

const ONGOING_PER_PERSON_MAX = 2000;

export interface Ongoing {
  caller: Caller;
  /** Shutdown waits for a request, but not for a stream. */
  kind: "request" | "stream";
  end(reason: ToolyardError): void;
  /** Set when it is added. */
  number?: number;
}

/** All that is under way for callers, so that a revocation ends it at once and a shutdown can wait for it. */
export class Activity {
  readonly #ongoing = new InFlight<number, Ongoing>();
  readonly #countByPerson = new Map<string, number>();
  #lastNumber = 0;
  #onQuiet: (() => void) | undefined;

  constructor(changes: Changes, people: People, keys: Keys, scopes: Scopes) {
    const isAllowed = ({ person: { id, role }, key, scopeId }: Caller): boolean => {
      const [person, scope] = [people.get(id), scopes.get(scopeId)];
      return (
        person !== undefined &&
        // Whoever was promoted may finish what they began.
        ACCOUNT_ROLES.indexOf(person.role) >= ACCOUNT_ROLES.indexOf(role) &&
        (!key || keys.get(key.id) !== undefined) &&
        (scopeId === id || (scope !== undefined && scopes.roleOf(person, scope) !== undefined))
      );
    };
    changes.on(["keys", "people"], () => {
      for (const ongoing of this.#ongoing.values())
        if (!isAllowed(ongoing.caller))
          this.#end(ongoing, new ToolyardError("cancelled", "The caller's access was revoked."));
    });
  }

  /** One person's flood must not take all the memory, or everybody else's turn. */
  assertRoom({ person }: Caller): void {
    if ((this.#countByPerson.get(person.id) ?? 0) < ONGOING_PER_PERSON_MAX) return;
    throw new ToolyardError(
      "limit_exceeded",
      `You have ${ONGOING_PER_PERSON_MAX} requests and streams open, which is the limit. Wait for some to end.`,
    );
  }

  add(ongoing: Ongoing): void {
    this.#ongoing.set((ongoing.number = ++this.#lastNumber), ongoing);
    this.#count(ongoing, 1);
  }

  remove(ongoing: Ongoing): void {
    if (this.#ongoing.take(ongoing.number ?? 0)) this.#count(ongoing, -1);
    if (this.#onQuiet && !this.#hasRequests()) this.#onQuiet();
  }

  /** Runs a request whose signal fires on a revocation, at shutdown, and with `outer`. */
  async run<T>(caller: Caller, outer: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.assertRoom(caller);
    const abort = new AbortController();
    const ongoing: Ongoing = { caller, kind: "request", end: (reason) => abort.abort(reason) };
    this.add(ongoing);
    try {
      return await work(AbortSignal.any([outer, abort.signal]));
    } finally {
      this.remove(ongoing);
    }
  }

  /** Lets requests finish for a while, then ends all that is left. */
  async drain(graceMs: number): Promise<void> {
    if (this.#hasRequests()) {
      await new Promise<void>((resolve) => {
        this.#onQuiet = resolve;
        setTimeout(resolve, graceMs).unref();
      });
    }
    for (const ongoing of this.#ongoing.values())
      this.#end(ongoing, new ToolyardError("cancelled", "Toolyard is shutting down."));
  }

  #count({ caller: { person } }: Ongoing, change: number): void {
    this.#countByPerson.set(person.id, (this.#countByPerson.get(person.id) ?? 0) + change);
  }

  #hasRequests(): boolean {
    return this.#ongoing.values().some(({ kind }) => kind === "request");
  }

  #end(ongoing: Ongoing, reason: ToolyardError): void {
    this.remove(ongoing);
    ongoing.end(reason);
  }
}
