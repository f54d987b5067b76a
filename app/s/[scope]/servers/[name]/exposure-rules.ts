import {
  type Exposure,
  exposureDecider,
  type ExposureSettings,
  matchesGlob,
  readExposure,
} from "../../../../../server/domain/exposure.ts";
import { globProblem } from "../../../../../server/domain/typing-slips.ts";

export interface Rule {
  id: string;
  glob: string;
  exposure: Exposure;
  /** Shown in its tool's row, and not in the ordered list: an exact name wins wherever it stands. */
  byName: boolean;
}

/** Exposure settings while they are edited, when a rule may be empty or a repeat. */
export interface RuleSet {
  exposure: Exposure | undefined;
  rules: Rule[];
}

export interface RuleVerdict {
  /** How many tools it decides. */
  wins: number;
  /** Why it cannot be saved. */
  problem?: string;
  /** It matches some tool, but another rule comes first for each. */
  isShadowed: boolean;
}

export function toRuleSet({ exposure, toolExposure = {} }: ExposureSettings, toolNames: ReadonlySet<string>): RuleSet {
  return {
    exposure: exposure && readExposure(exposure),
    rules: Object.entries(toolExposure).map(([glob, written]) => ({
      id: `saved ${glob}`,
      glob,
      exposure: readExposure(written),
      byName: toolNames.has(glob) && !glob.includes("*"),
    })),
  };
}

export function toSettings({ exposure, rules }: RuleSet): ExposureSettings {
  const written = new Map<string, Exposure>();
  for (const rule of rules) if (rule.glob !== "" && !written.has(rule.glob)) written.set(rule.glob, rule.exposure);
  return { ...(exposure && { exposure }), ...(written.size > 0 && { toolExposure: Object.fromEntries(written) }) };
}

function nameRule(name: string, exposure: Exposure): Rule {
  return { id: `name ${name}`, glob: name, exposure, byName: !name.includes("*") };
}

/** Gives tools an exposure by name. One that gets it anyway, by `inherited`, needs no rule. */
export function withTools(
  set: RuleSet,
  names: readonly string[],
  exposure: Exposure,
  inherited: (others: ExposureSettings) => (name: string) => { exposure: Exposure },
): RuleSet {
  const chosen = new Set(names);
  const decide = inherited(toSettings({ ...set, rules: set.rules.filter(({ glob }) => !chosen.has(glob)) }));
  const needed = new Set(names.filter((name) => decide(name).exposure !== exposure));
  const kept = set.rules.flatMap((rule) =>
    !chosen.has(rule.glob) ? [rule] : needed.delete(rule.glob) ? [{ ...rule, exposure }] : [],
  );
  return { ...set, rules: [...kept, ...[...needed].map((name) => nameRule(name, exposure))] };
}

/** Swaps a rule with its neighbour in the ordered list. */
export function withRuleMoved(set: RuleSet, rule: Rule, step: 1 | -1): RuleSet {
  const listed = set.rules.filter(({ byName }) => !byName);
  const other = listed[listed.indexOf(rule) + step];
  return other
    ? { ...set, rules: set.rules.map((each) => (each === rule ? other : each === other ? rule : each)) }
    : set;
}

/** What each listed rule does to these tools, and how many tools no rule matches. */
export function judgeRules(
  set: RuleSet,
  toolNames: readonly string[],
  saved: ExposureSettings,
): { verdicts: Map<Rule, RuleVerdict>; unmatched: number } {
  const decide = exposureDecider(toSettings(set));
  const byWinner = Map.groupBy(toolNames, (name) => decide(name).rule);
  const verdicts = new Map<Rule, RuleVerdict>();
  for (const rule of set.rules.filter(({ byName }) => !byName)) {
    const { glob } = rule;
    const isRepeat = glob !== "" && set.rules.find((other) => other.glob === glob) !== rule;
    const isNew = glob !== "" && !Object.hasOwn(saved.toolExposure ?? {}, glob);
    const wins = isRepeat ? 0 : (byWinner.get(glob)?.length ?? 0);
    verdicts.set(rule, {
      wins,
      problem: isRepeat
        ? "There is a rule for this already. Change that one, or remove this."
        : isNew
          ? globProblem(glob, toolNames)
          : undefined,
      isShadowed: wins === 0 && toolNames.some((name) => matchesGlob(glob, name)),
    });
  }
  return { verdicts, unmatched: byWinner.get(undefined)?.length ?? 0 };
}
