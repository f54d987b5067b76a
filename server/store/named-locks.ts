import pLimit, { type LimitFunction } from "p-limit";

/** Makes work of the same name take turns within this process. */
export class NamedLocks {
  readonly #queues = new Map<string, { inTurn: LimitFunction; users: number }>();

  async run<T>(name: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(name) ?? { inTurn: pLimit(1), users: 0 };
    this.#queues.set(name, queue);
    queue.users++;
    try {
      return await queue.inTurn(work);
    } finally {
      if (--queue.users === 0) this.#queues.delete(name);
    }
  }
}
