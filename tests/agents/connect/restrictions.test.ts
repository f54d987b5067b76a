import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type Limits, rulesAfter, tighten } from "../../../server/agents/kit/settings/restrictions.ts";
import { type ApprovalRule, firstMatch, strictness } from "../../../server/domain/approvals.ts";
import { exposureDecider, matchesGlob } from "../../../server/domain/exposure.ts";

const RUNS = { seed: 19, numRuns: 600 };
const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 3 });
const glob = text("a", "b", "*");
const NAMES = ["a", "b", "c"].flatMap((x) => ["", "a", "b", "c"].flatMap((y) => ["", "a", "b"].map((z) => x + y + z)));
const TOOLS = NAMES.flatMap((name) =>
  [true, false].map((readOnlyHint) => ({ name, annotations: { readOnlyHint }, inputSchema: {} })),
);
const rules: fc.Arbitrary<ApprovalRule[]> = fc.array(
  fc.oneof(
    fc.record({ tools: glob, action: fc.constantFrom("allow", "ask", "deny") }),
    fc.record({ tools: glob, action: fc.constant("ask"), when: fc.constant("writing") }),
  ),
  { maxLength: 4 },
);
const exposure = fc.constantFrom("hidden", "codemode", "direct");
const limits = fc.record(
  { exposure, toolExposure: fc.dictionary(glob, exposure, { maxKeys: 3 }), approvals: rules },
  { requiredKeys: [] },
);

const guardOf = (of: Limits, tool: (typeof TOOLS)[number]) =>
  exposureDecider(of)(tool.name).exposure === "hidden" ? 3 : strictness(firstMatch(of.approvals ?? [], tool));

test("no tool is freer afterwards than it was in Toolyard or in the agent", () =>
  fc.assert(
    fc.property(limits, rules, (before, given) => {
      const after = tighten(before, given);
      const freer = TOOLS.filter(
        (tool) => guardOf(after, tool) < Math.max(guardOf(before, tool), strictness(firstMatch(given, tool))),
      );
      expect(freer).toEqual([]);
      expect(tighten(after, given)).toEqual(after);
    }),
    RUNS,
  ));

test("a server with no rules gets exactly the agent's", () =>
  fc.assert(
    fc.property(rules, (all) => {
      const given = all.filter(({ when }) => !when);
      const after = tighten({}, given);
      expect(TOOLS.map((tool) => guardOf(after, tool))).toEqual(
        TOOLS.map((tool) => strictness(firstMatch(given, tool))),
      );
    }),
    RUNS,
  ));

test("a glob over whole names covers the same tools once the server's prefix is gone", () =>
  fc.assert(
    fc.property(text("a", "b", "_"), fc.tuple(text("a", "_", "*"), text("a", "b", "*")), (prefix, parts) => {
      const found = rulesAfter(prefix, parts.join(""), "deny");
      const covered = NAMES.filter((name) => found.some(({ tools }) => matchesGlob(tools, name)));
      expect(covered).toEqual(NAMES.filter((name) => matchesGlob(parts.join(""), prefix + name)));
    }),
    RUNS,
  ));

test("a rule in the model's spelling reaches the tool that it stands for", () => {
  const after = tighten({}, [{ tools: "files_drop", action: "deny" }], ["files.drop", "files.read"]);
  expect(after.toolExposure).toEqual({ "files.drop": "hidden", files_drop: "hidden" });
});
