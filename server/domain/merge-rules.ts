import { hasTrait } from "./annotations.ts";
import { type ApprovalRule, firstMatch, strictness } from "./approvals.ts";
import { type Exposure, exposureDecider, type ExposureSettings } from "./exposure.ts";
import { sampleNames } from "./glob-samples.ts";
import type { ServerConfig } from "./server-entry.ts";
import type { ToolAnnotations, ToolDefinition } from "./tools.ts";

/** Values by key, in their order. */
export type Items = ReadonlyMap<string, unknown>;

/** A field whose items are rules, of which the first that matches wins. */
export interface RuleList {
  itemsOf(value: unknown): Items;
  valueOf(items: Items): unknown;
  /** The tools that tell these rules apart. Undefined when they are too many. */
  samples(rules: Items[]): ToolDefinition[] | undefined;
  /** What the winning rule does to a tool. Undefined when none matches. */
  decider(rules: Items): (tool: ToolDefinition) => string | undefined;
}

export const EXPOSURE_RANK: Record<Exposure, number> = { hidden: 0, codemode: 1, deferred: 2, direct: 3 };

const BOTH = [true, false];
const ALL_ANNOTATIONS: ToolAnnotations[] = BOTH.flatMap((openWorldHint) => [
  { openWorldHint, readOnlyHint: true },
  ...BOTH.flatMap((destructiveHint) =>
    BOTH.map((idempotentHint) => ({ openWorldHint, destructiveHint, idempotentHint })),
  ),
]);

function sampleTools(patterns: string[], kinds: ToolAnnotations[]): ToolDefinition[] | undefined {
  return sampleNames(patterns)?.flatMap((name) => kinds.map((annotations) => ({ name, annotations, inputSchema: {} })));
}

/** A tool for each way in which approval rules with these patterns can tell tools apart. */
export const approvalSamples = (patterns: string[]): ToolDefinition[] | undefined =>
  sampleTools(patterns, ALL_ANNOTATIONS);

const exposureRules: RuleList = {
  itemsOf: (value) => new Map(Object.entries(value ?? {})),
  valueOf: (items) => Object.fromEntries(items),
  samples: (lists) =>
    sampleTools(
      lists.flatMap((rules) => [...rules.keys()]),
      [{}],
    ),
  decider(rules) {
    const decide = exposureDecider({ toolExposure: Object.fromEntries(rules) } as ExposureSettings);
    return ({ name }) => {
      const { rule, exposure } = decide(name);
      return rule === undefined ? undefined : exposure;
    };
  },
};

const approvalsIn = (items: Items): ApprovalRule[] => [...items.values()] as ApprovalRule[];

const approvalRules: RuleList = {
  /** A rule is known by the tools that it is about. */
  itemsOf(value) {
    const items = new Map<string, ApprovalRule>();
    for (const rule of (value ?? []) as ApprovalRule[]) {
      let key = rule.when ? `${rule.tools} (${rule.when})` : rule.tools;
      while (items.has(key)) key += " again";
      items.set(key, rule);
    }
    return items;
  },
  valueOf: approvalsIn,
  samples: (lists) => approvalSamples(lists.flatMap(approvalsIn).map(({ tools }) => tools)),
  decider(items) {
    const rules = approvalsIn(items);
    return (tool) => {
      const rule = firstMatch(rules, tool);
      return rule && [rule.action, rule.panelOnly ?? false, rule.waitSeconds].join();
    };
  },
};

export const RULE_LISTS: ReadonlyMap<string, RuleList> = new Map([
  ["entry.toolExposure", exposureRules],
  ["options.approvals", approvalRules],
]);

/** The keys of `lead` in their order. A key that only `other` has goes before the key that it precedes there. */
export function weave(lead: Iterable<string>, other: Iterable<string>): string[] {
  const before = new Map<string, string[]>([...lead].map((key) => [key, []]));
  const waiting: string[] = [];
  for (const key of other) {
    if (before.has(key)) before.set(key, waiting.splice(0));
    else waiting.push(key);
  }
  return [...[...before].flatMap(([key, earlier]) => [...earlier, key]), ...waiting];
}

export function inOrder(items: Items, order: Iterable<string>): Items {
  return new Map([...order].flatMap((key) => (items.has(key) ? [[key, items.get(key)]] : [])));
}

/** Whether the keys that both have come in the same order. */
export function sameOrder(a: Items, b: Items): boolean {
  const inB = [...inOrder(a, b.keys()).keys()];
  return [...inOrder(b, a.keys()).keys()].every((key, index) => key === inB[index]);
}

/**
 * An order for the merged rules in which, for every tool, the rule wins that the sides meant to. Undefined when there
 * is none, or when nobody has said which of two new rules comes first. `views` are the merged rules as each side has them.
 */
export function mergeOrder(list: RuleList, sides: [Items, Items, Items], views: Items[]): string[] | undefined {
  const [base, ours, theirs] = sides;
  const orders = [weave(ours.keys(), theirs.keys()), weave(theirs.keys(), ours.keys())];
  if (sameOrder(base, ours) && !sameOrder(base, theirs)) orders.reverse();
  const [first = [], second = []] = orders;
  if (views.every((rules) => sameOrder(inOrder(rules, first), inOrder(rules, second)))) return first;
  const tools = list.samples(views);
  if (!tools) return undefined;
  const outcomes = views.flatMap((rules) => {
    const tried = [first, second, base.keys(), ours.keys(), theirs.keys()];
    const deciders = tried.map((order) => list.decider(inOrder(rules, order)));
    return tools.map((tool) => deciders.map((decide) => decide(tool)));
  });
  return orders.find((_, index) =>
    outcomes.every((outcome) => {
      const [byFirst, bySecond, was, byOurs, byTheirs] = outcome;
      if (byFirst === bySecond) return true;
      if (byOurs === was) return outcome[index] === byTheirs;
      return (byTheirs === was || byTheirs === byOurs) && outcome[index] === byOurs;
    }),
  );
}

/** How far a model can see a tool, and how much stands between it and a call. */
function accessDecider({ entry, options }: ServerConfig): (tool: ToolDefinition) => { sight: number; guard: number } {
  const decide = exposureDecider(entry);
  return (tool) => {
    const isWithheld = options.readOnly && hasTrait(tool.annotations, "writing");
    const sight = isWithheld ? 0 : EXPOSURE_RANK[decide(tool.name).exposure];
    const rule = sight === 0 ? { tools: "*", action: "deny" as const } : firstMatch(options.approvals ?? [], tool);
    return { sight, guard: strictness(rule) };
  };
}

/** Whether some tool could be more exposed, or less guarded, than on both sides. In doubt it is. */
export function loosens(merged: ServerConfig, ours: ServerConfig, theirs: ServerConfig): boolean {
  const patterns = [ours, theirs].flatMap(({ entry, options }) => [
    ...Object.keys(entry.toolExposure ?? {}),
    ...(options.approvals ?? []).map(({ tools }) => tools),
  ]);
  const [byMerged, byOurs, byTheirs] = [accessDecider(merged), accessDecider(ours), accessDecider(theirs)];
  return (
    approvalSamples(patterns)?.some((tool) => {
      const [now, a, b] = [byMerged(tool), byOurs(tool), byTheirs(tool)];
      return now.sight > Math.max(a.sight, b.sight) || now.guard < Math.min(a.guard, b.guard);
    }) ?? true
  );
}
