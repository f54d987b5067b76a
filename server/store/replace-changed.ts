/** As text, since order matters in a server's rules. */
function textOf(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) => (inner instanceof Map ? [...inner].sort() : inner));
}

/**
 * Brings a map in line with what the database holds for one id, or for all. An unchanged value keeps its identity,
 * and so does all that was built from it. Returns what changed.
 */
export function replaceChanged<T>(
  held: Map<string, T>,
  stored: ReadonlyMap<string, T>,
  id: string | undefined,
): { before?: T; after?: T }[] {
  return [...new Set(id === undefined ? [...held.keys(), ...stored.keys()] : [id])].flatMap((key) => {
    const [before, after] = [held.get(key), stored.get(key)];
    if (textOf(before) === textOf(after)) return [];
    if (after === undefined) held.delete(key);
    else held.set(key, after);
    return [{ before, after }];
  });
}
