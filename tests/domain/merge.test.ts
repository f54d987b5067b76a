import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { firstMatch, strictness } from "../../server/domain/approvals.ts";
import { exposureDecider, matchesGlob } from "../../server/domain/exposure.ts";
import { sampleNames } from "../../server/domain/glob-samples.ts";
import { EXPOSURE_RANK } from "../../server/domain/merge-rules.ts";
import { type Choices, mergeServer, movedFields, nextAgreed, sameValue } from "../../server/domain/merge.ts";
import type { ServerConfig } from "../../server/domain/server-entry.ts";

const server = (entry: object = {}, options: object = {}): ServerConfig => ({
  entry: { command: "run", ...entry },
  options,
});
const rules = (toolExposure: object, entry = {}) => server({ ...entry, toolExposure });
const keysOf = (...input: Parameters<typeof mergeServer>) => mergeServer(...input).conflicts.map(({ key }) => key);

function clean(...input: Parameters<typeof mergeServer>) {
  const { ours, theirs, conflicts } = mergeServer(...input);
  expect(conflicts).toEqual([]);
  expect(sameValue(ours, theirs)).toBe(true);
  return ours;
}

describe("merging a server", () => {
  test("keeps changes to different rules, variables, rewordings and unknown options", () => {
    const ours = server(
      { env: { A: "1" }, toolExposure: { "read_*": "direct" } },
      { descriptions: { a: "A" }, approvals: [{ tools: "a", action: "ask" }], later: { x: 1 } },
    );
    const theirs = server(
      { env: { B: "2" }, toolExposure: { "write_*": "hidden" } },
      { descriptions: { b: "B" }, approvals: [{ tools: "b", action: "deny" }], later: { y: 2 } },
    );
    expect(clean(server(), ours, theirs)).toEqual(
      server(
        { env: { A: "1", B: "2" }, toolExposure: { "read_*": "direct", "write_*": "hidden" } },
        {
          descriptions: { a: "A", b: "B" },
          approvals: [...ours.options.approvals!, ...theirs.options.approvals!],
          later: { x: 1, y: 2 },
        },
      ),
    );
  });

  test("lists a conflict by key, takes in the rest meanwhile, and settles each key on its own", () => {
    const base = server({ timeout: 1, env: { A: "0" } });
    const [ours, theirs] = [server({ timeout: 2, env: { A: "1" }, description: "d" }), server({ timeout: 3 })];
    expect(mergeServer(base, ours, theirs)).toEqual({
      ours,
      theirs: server({ timeout: 3, description: "d" }),
      conflicts: [
        { key: "entry.timeout", kind: "value", base: 1, ours: 2, theirs: 3 },
        { key: "entry.env.A", kind: "value", base: "0", ours: "1" },
      ],
    });
    expect(clean(base, ours, theirs, { "entry.timeout": "ours", "entry.env.A": "theirs" })).toEqual(
      server({ timeout: 2, description: "d" }),
    );
  });

  test("never mixes an edit with a removal, nor two servers that only share a name", () => {
    expect(clean(server(), server(), undefined)).toBeUndefined();
    expect(keysOf(server(), server({ timeout: 1 }), undefined)).toEqual(["server"]);
    expect(keysOf(undefined, server({ timeout: 1 }), server({ description: "d" }))).toEqual(["server"]);
    expect(clean(server(), undefined, server({ timeout: 1 }), { server: "theirs" })).toEqual(server({ timeout: 1 }));
  });

  test("asks about the order of rules only when it changes which rule wins", () => {
    const [hide, show] = [{ "write_*": "hidden" }, { "*_file": "direct" }];
    expect(keysOf(server(), rules(hide), rules(show))).toEqual(["entry.toolExposure"]);
    const chosen = clean(server(), rules(hide), rules(show), { "entry.toolExposure": "theirs" });
    expect(Object.keys(chosen!.entry.toolExposure!)).toEqual(["*_file", "write_*"]);
    expect(keysOf(server(), rules(hide), rules({ "*_file": "hidden" }))).toEqual([]);
    const moved = clean(
      rules({ ...show, ...hide }),
      rules({ ...show, ...hide, x: "hidden" }),
      rules({ ...hide, ...show }),
    );
    expect(Object.keys(moved!.entry.toolExposure!)).toEqual(["write_*", "*_file", "x"]);
  });

  test("holds back a destination made of two halves until somebody has seen it", () => {
    const base = { entry: { url: "https://a.example" }, options: {} };
    const ours = { entry: { url: "https://b.example" }, options: {} };
    const theirs = { entry: { url: "https://a.example", headers: { Key: "${KEY}" } }, options: {} };
    const both = { entry: { url: "https://b.example", headers: { Key: "${KEY}" } }, options: {} };
    expect(mergeServer(base, ours, theirs)).toEqual({
      ours,
      theirs,
      conflicts: [{ key: "destination", kind: "destination", base, ours, theirs, both }],
    });
    expect(clean(base, ours, theirs, { destination: "both" })).toEqual(both);
    expect(clean(base, ours, theirs, { destination: "theirs" })).toEqual(theirs);
  });

  test("asks when each side dropped a guard that only the other's made needless", () => {
    const [hidden, deny] = [{ toolExposure: { "rm_*": "hidden" } }, { approvals: [{ tools: "rm_*", action: "deny" }] }];
    expect(keysOf(server(hidden, deny), server(hidden), server({}, deny))).toEqual(["exposure"]);
    expect(keysOf(server(hidden, { readOnly: true }), server(hidden), server({}, { readOnly: true }))).toEqual([
      "exposure",
    ]);
  });

  test("treats names such as __proto__ as any other", () => {
    const ours = server({ env: JSON.parse('{"__proto__":"1"}') });
    const merged = clean(server(), ours, server({ env: { constructor: "2" } }));
    expect(JSON.stringify(merged!.entry.env)).toBe('{"__proto__":"1","constructor":"2"}');
  });

  test("asks, and does not hang, when globs combine in too many ways to check", () => {
    const many = Object.fromEntries([..."abcdefghijklmnopqrstuvwx"].map((letter) => [`*${letter}*`, "hidden"]));
    expect(keysOf(rules(many), rules({ ...many, y: "direct" }), rules({ ...many, z: "direct" }))).not.toEqual([]);
  });
});

describe("for any three versions", () => {
  const SEEDED = { seed: 17, numRuns: 1500 };
  const NAMES = [1, 2, 3, 4].flatMap((length) =>
    Array.from({ length: 3 ** length }, (_, n) =>
      n
        .toString(3)
        .padStart(length, "0")
        .replace(/\d/g, (d) => "abc"[+d]!),
    ),
  );
  const glob = fc.constantFrom("*", "a*", "ab*", "*a", "*ba", "ab*ba", "*b*", "*a*b*", "b*", "a", "aba");
  const exposure = fc.constantFrom("hidden", "codemode", "direct");
  const small = fc.constantFrom("1", "2", undefined);
  const edit = fc.oneof(
    fc.tuple(fc.constantFrom("cwd", "description"), small).map(
      ([field, value]) =>
        (s) =>
          (s.entry[field] = value),
    ),
    fc.tuple(fc.constantFrom("A", "B"), small).map(
      ([name, value]) =>
        (s) =>
          ((s.entry.env ??= {})[name] = value),
    ),
    fc.tuple(fc.constantFrom("a", "b"), small).map(
      ([name, value]) =>
        (s) =>
          ((s.options.descriptions ??= {})[name] = value),
    ),
    exposure.map((value) => (s) => (s.entry.exposure = value)),
    fc.boolean().map((value) => (s) => (s.options.readOnly = value)),
    {
      weight: 5,
      arbitrary: fc.tuple(glob, fc.option(exposure), fc.nat(3)).map(([name, value, at]) => (s) => {
        const others = Object.entries(s.entry.toolExposure ?? {}).filter(([other]) => other !== name);
        s.entry.toolExposure = Object.fromEntries(value ? others.toSpliced(at, 0, [name, value]) : others);
      }),
    },
    {
      weight: 2,
      arbitrary: fc
        .tuple(glob, fc.constantFrom("allow", "ask", "deny", null), fc.nat(3))
        .map(([tools, action, at]) => (s) => {
          const others = (s.options.approvals ?? []).filter((rule) => rule.tools !== tools);
          s.options.approvals = action ? others.toSpliced(at, 0, { tools, action }) : others;
        }),
    },
  ) as fc.Arbitrary<(s) => unknown>;
  const edited = (from, edits): ServerConfig => {
    const copy = structuredClone(from);
    for (const apply of edits) apply(copy);
    return JSON.parse(JSON.stringify(copy));
  };
  const edits = fc.array(edit, { maxLength: 4 });
  const versions = fc.tuple(fc.array(edit, { maxLength: 8 }), edits, edits).map(([first, ours, theirs]) => {
    const base = edited(server(), first);
    return [base, edited(base, ours), edited(base, theirs)] as const;
  });
  const leaves = ({
    entry: { env, toolExposure, ...entry },
    options: { descriptions, approvals, ...options },
  }: ServerConfig) =>
    new Map<string, unknown>(
      Object.entries({
        entry,
        options,
        "entry.env": env,
        "entry.toolExposure": toolExposure,
        "options.descriptions": descriptions,
        "options.approvals": Object.fromEntries((approvals ?? []).map(({ tools, action }) => [tools, action])),
      }).flatMap(([path, values]) =>
        Object.entries(values ?? {}).map(([key, value]) => [`${path}.${key}`, value] as const),
      ),
    );
  const holds = (check: (base: ServerConfig, ours: ServerConfig, theirs: ServerConfig, picks: boolean[]) => void) =>
    fc.assert(
      fc.property(versions, fc.array(fc.boolean(), { minLength: 5, maxLength: 5 }), (three, picks) =>
        check(...three, picks),
      ),
      SEEDED,
    );
  function settled(base, ours, theirs, picks: boolean[]) {
    let choices: Choices = {};
    for (let round = 0; round < 4; round++) {
      const merged = mergeServer(base, ours, theirs, choices);
      if (merged.conflicts.length === 0) return merged;
      for (const [index, { key }] of merged.conflicts.entries())
        choices = { ...choices, [key]: picks[(index + round) % 5] ? "ours" : "theirs" };
    }
    throw new Error("Choices did not settle it.");
  }

  test("no change is lost without a conflict, and nothing is made up", () =>
    holds((base, ours, theirs) => {
      const merged = mergeServer(base, ours, theirs);
      expect(sameValue(merged.ours, merged.theirs)).toBe(merged.conflicts.length === 0);
      const [was, a, b, nowA, nowB] = [base, ours, theirs, merged.ours!, merged.theirs!].map(leaves);
      for (const key of new Set([was, a, b, nowA, nowB].flatMap((side) => [...side!.keys()])))
        for (const [own, other, now] of [
          [a, b, nowA],
          [b, a, nowB],
        ].map((sides) => sides.map((side) => side!.get(key)))) {
          if (own !== was!.get(key)) expect(now).toBe(own);
          else expect(merged.conflicts.length > 0 ? [own, other] : [other]).toContain(now);
        }
    }));

  test("no tool is more exposed, or less guarded, than on both sides, whatever is chosen", () =>
    holds((base, ours, theirs, picks) => {
      const standing = mergeServer(base, ours, theirs);
      const access = [ours, theirs, standing.ours!, standing.theirs!, settled(base, ours, theirs, picks).ours!].map(
        ({ entry, options }) => {
          const decide = exposureDecider(entry);
          return NAMES.map((name) => {
            const sight = options.readOnly ? 0 : EXPOSURE_RANK[decide(name).exposure];
            return {
              sight,
              guard: sight ? strictness(firstMatch(options.approvals ?? [], { name, inputSchema: {} })) : 3,
            };
          });
        },
      );
      const loosened = NAMES.filter((_, index) => {
        const [a, b, ...results] = access.map((byName) => byName[index]!);
        return results.some(
          ({ sight, guard }) => sight > Math.max(a!.sight, b!.sight) || guard < Math.min(a!.guard, b!.guard),
        );
      });
      expect(loosened).toEqual([]);
    }));

  test("no side gets different transport fields from two people unasked", () =>
    holds((base, ours, theirs, picks) => {
      const standing = mergeServer(base, ours, theirs);
      for (const result of [standing.ours!, standing.theirs!, settled(base, ours, theirs, picks).ours!]) {
        const [a, b] = [movedFields(result, ours), movedFields(result, theirs)];
        expect(a.length === 0 || b.length === 0 || new Set([...a, ...b]).size === 1).toBe(true);
      }
    }));

  test("it does not matter which side is ours", () =>
    holds((base, ours, theirs) => {
      expect(keysOf(base, ours, theirs).sort()).toEqual(keysOf(base, theirs, ours).sort());
    }));

  test("a second round of a sync changes nothing, and a conflict stays until it is settled", () =>
    holds((base, ours, theirs) => {
      const first = mergeServer(base, ours, theirs);
      const second = mergeServer(nextAgreed(base, first.ours, first.theirs), first.ours, first.theirs);
      expect(second.conflicts.map(({ key }) => key).sort()).toEqual(first.conflicts.map(({ key }) => key).sort());
      expect([sameValue(second.ours, first.ours), sameValue(second.theirs, first.theirs)]).toEqual([true, true]);
    }));

  test("the sample names match every combination of globs that any name does", () =>
    fc.assert(
      fc.property(fc.array(glob, { maxLength: 6 }), (globs) => {
        const matched = (name: string) => globs.map((each) => matchesGlob(each, name)).join();
        expect(sampleNames(globs)!.map(matched)).toEqual(expect.arrayContaining([...new Set(NAMES.map(matched))]));
      }),
      { ...SEEDED, numRuns: 200 },
    ));
});
