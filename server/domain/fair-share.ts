/**
 * How much each owner must give up for the rest to fit in `room`. The heaviest give first, down to one common level,
 * so nobody loses anything while somebody else holds more. An owner who keeps everything is not in the answer.
 */
export function excessByOwner(held: ReadonlyMap<string, number>, room: number): Map<string, number> {
  const lightestFirst = [...held].sort(([, a], [, b]) => a - b);
  let left = room;
  for (const [at, [, amount]] of lightestFirst.entries()) {
    const level = Math.floor(left / (lightestFirst.length - at));
    if (amount > level) return new Map(lightestFirst.slice(at).map(([owner, all]) => [owner, all - level]));
    left -= amount;
  }
  return new Map();
}

/** Which of these things, given oldest first, must go for the rest to fit in `room`. */
export function overflowOf<T extends { owner: string; bytes: number }>(oldestFirst: readonly T[], room: number): T[] {
  const held = new Map<string, number>();
  for (const { owner, bytes } of oldestFirst) held.set(owner, (held.get(owner) ?? 0) + bytes);
  const excess = excessByOwner(held, room);
  return oldestFirst.filter(({ owner, bytes }) => {
    const owed = excess.get(owner) ?? 0;
    excess.set(owner, owed - bytes);
    return owed > 0;
  });
}
