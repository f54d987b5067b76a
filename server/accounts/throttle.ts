import { LRUCache } from "lru-cache";

const NAMES_MAX = 50_000;

/** Counts attempts by name. A count is forgotten a fixed time after its first attempt, however many follow. */
export class Throttle {
  readonly #counts: LRUCache<string, { attempts: number }>;

  constructor(windowMs: number) {
    this.#counts = new LRUCache({ max: NAMES_MAX, ttl: windowMs });
  }

  /** Counts one attempt against every limit, or none when one is used up. Returns the function that takes it back. */
  take(limits: Record<string, number>): (() => void) | undefined {
    if (Object.entries(limits).some(([name, max]) => (this.#counts.get(name)?.attempts ?? 0) >= max)) return undefined;
    const counts = Object.keys(limits).map((name) => {
      const count = this.#counts.get(name) ?? { attempts: 0 };
      if (!this.#counts.has(name)) this.#counts.set(name, count);
      count.attempts++;
      return count;
    });
    return () => counts.forEach((count) => count.attempts--);
  }
}
