/**
 * A map for what every call adds and removes. V8 copies such a Map into a new table every few dozen calls. The old
 * table keeps its values and points to the new one, so once one table is old, no finished call is collected young.
 * That costs a fifth of a call's time. Here an old table keeps only its keys, which are ids, and empty slots.
 */
export class InFlight<Key, Value> {
  readonly #slots = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#slots.size;
  }

  get(key: Key): Value | undefined {
    return this.#slots.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    this.#slots.set(key, { value });
  }

  /** Removes the value, and returns it. */
  take(key: Key): Value | undefined {
    const slot = this.#slots.get(key);
    if (!slot) return undefined;
    const { value } = slot;
    slot.value = undefined;
    this.#slots.delete(key);
    return value;
  }

  keys(): IteratorObject<Key> {
    return this.#slots.keys();
  }

  values(): IteratorObject<Value> {
    return this.#slots.values().map(({ value }) => value as Value);
  }
}
