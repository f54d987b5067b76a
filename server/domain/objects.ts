export function mapValues<Key extends string, From, To>(
  values: Record<Key, From>,
  change: (value: From, key: Key) => To,
): Record<Key, To> {
  const entries = Object.entries(values) as [Key, From][];
  return Object.fromEntries(entries.map(([key, value]) => [key, change(value, key)])) as Record<Key, To>;
}

export function filterValues<T extends object>(values: T, keeps: (value: T[keyof T], key: string) => unknown): T {
  return Object.fromEntries(Object.entries(values).filter(([key, value]) => keeps(value, key))) as T;
}

/** The value under a key, which is made and kept when there is none yet. */
export function remembered<Key, Value>(
  values: { get(key: Key): Value | undefined; set(key: Key, value: NoInfer<Value>): unknown },
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  let value = values.get(key);
  if (value === undefined) values.set(key, (value = make()));
  return value;
}
