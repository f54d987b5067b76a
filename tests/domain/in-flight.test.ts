import * as fc from "fast-check";
import { expect, test } from "vitest";
import { InFlight } from "../../server/domain/in-flight.ts";

test("it holds what a Map would, also while values are taken during a walk", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom("set", "take", "walk"), fc.nat(6), fc.nat()), { maxLength: 80 });
  const holdsTheSame = fc.property(steps, (each) => {
    const [ours, map] = [new InFlight<number, number>(), new Map<number, number>()];
    for (const [step, key, value] of each) {
      if (step === "set") for (const held of [ours, map]) held.set(key, value);
      else {
        const [walk, mapWalk] = [ours.values(), map.values()];
        if (step === "walk") expect(walk.next().value).toBe(mapWalk.next().value);
        expect(ours.take(key)).toBe(map.get(key));
        map.delete(key);
        expect([...walk]).toEqual([...mapWalk]);
      }
      expect([ours.size, ours.get(key), [...ours.keys()]]).toEqual([map.size, map.get(key), [...map.keys()]]);
    }
  });
  fc.assert(holdsTheSame, { seed: 23 });
});
