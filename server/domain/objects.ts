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
