import { isDeepStrictEqual } from "node:util";
import { type ApprovalRule, firstMatch, strictness } from "../../../domain/approvals.ts";
import { exposureDecider, type ExposureSettings, matchesGlob, readExposure } from "../../../domain/exposure.ts";
import { sampleNames } from "../../../domain/glob-samples.ts";
import { approvalSamples } from "../../../domain/merge-rules.ts";
import type { ServerEntry } from "../../../domain/server-entry.ts";
import { globProblem } from "../../../domain/typing-slips.ts";

/** What one place in an agent's settings says about one server. Of several, the strictest counts. */
export interface Restriction {
  file: string;
  /** The first that matches a tool decides. */
  rules: ApprovalRule[];
  /** Set when it does not always hold, such as "in one folder". Toolyard has no such rules, so the server stays. */
  only?: string;
  /** The one folder that it holds in. */
  folder?: string;
}

export type Restrictions = (name: string, entry: ServerEntry) => Restriction[];

/** What restricts a server in Toolyard. */
export interface Limits extends ExposureSettings {
  approvals?: ApprovalRule[];
}

export const OFF: ApprovalRule[] = [{ tools: "*", action: "deny" }];

export const inFolder = (folder: string | undefined): Pick<Restriction, "only" | "folder"> =>
  folder === undefined ? {} : { only: "in one folder", folder };

/** A project's server hides the person's own of that name, which Toolyard would serve there all the same. */
export function shadowing(file: string, theirs: unknown, own: unknown, folder: string): Restriction[] {
  const hides = theirs !== undefined && own !== undefined && !isDeepStrictEqual(theirs, own);
  return hides ? [{ file, rules: [], ...inFolder(folder) }] : [];
}

/** A name as agents spell it for their models, and so in their rules. */
export const modelSpelling = (name: string): string => name.replace(/[^\w-]/g, "_");

/** The rules about a server's own tool names that amount to a glob over whole names, which start with `prefix`. */
export function rulesAfter(prefix: string, glob: string, action: ApprovalRule["action"]): ApprovalRule[] {
  // Each of an agent's rules is tried on each of its servers, and nearly all of them name another.
  const [start = ""] = glob.split("*", 1);
  if (!start.startsWith(prefix) && !prefix.startsWith(start)) return [];
  const whole = glob.replace(/\*+/g, "*");
  const rests = [...whole].flatMap((char, at) => {
    // The prefix ends inside this star, or just before this character.
    const isEnd = char === "*" ? matchesGlob(whole.slice(0, at + 1), prefix) : matchesGlob(whole.slice(0, at), prefix);
    return isEnd && (char === "*" || whole[at - 1] !== "*") ? whole.slice(at) : [];
  });
  // What is no tool's name matches nothing in the agent either.
  return (rests.includes("*") ? ["*"] : rests)
    .filter((tools) => !globProblem(tools))
    .map((tools) => ({ tools, action }));
}

export function deniesAll(rules: readonly ApprovalRule[]): boolean {
  const decisive = rules.find(({ tools, when, action }) => action !== "deny" || (tools === "*" && !when));
  return decisive?.action === "deny";
}

/** Hidden tools, as rules that deny them. */
export function rulesOfExposure({ exposure, toolExposure = {} }: ExposureSettings): ApprovalRule[] {
  const written = Object.entries(toolExposure).sort(([a], [b]) => Number(a.includes("*")) - Number(b.includes("*")));
  return [...written, ["*", exposure] as const].map(([tools, value]) => ({
    tools,
    action: value === "hidden" ? "deny" : "allow",
  }));
}

const actionOn = (rules: readonly ApprovalRule[], name: string): ApprovalRule["action"] | undefined =>
  firstMatch(rules, { name, inputSchema: {} })?.action;

function hiding({ exposure, toolExposure = {} }: Limits, given: ApprovalRule[]): Limits {
  const rules = given.filter(({ when }) => !when);
  const decide = exposureDecider({ exposure, toolExposure });
  const known = Object.keys(toolExposure);
  const names = sampleNames([...known, ...rules.map(({ tools }) => tools)]);
  if (names?.every((name) => actionOn(rules, name) !== "deny" || decide(name).exposure === "hidden")) return {};
  const isGlob = (tools: string): boolean => tools.includes("*");
  const lastDenial = rules.findLastIndex(({ action }) => action === "deny");
  // An exception among the globs would go before the server's own globs, and could show what those hide.
  const keepsExceptions = exposure !== "hidden" && !known.some(isGlob);
  const merged = new Map<string, ReturnType<typeof readExposure>>();
  for (const { tools, action } of rules.slice(0, lastDenial + 1)) {
    if (!isGlob(tools)) merged.set(tools, actionOn(rules, tools) === "deny" ? "hidden" : decide(tools).exposure);
    else if ((action === "deny" || keepsExceptions) && !merged.has(tools))
      merged.set(tools, action === "deny" ? "hidden" : readExposure(exposure));
  }
  for (const [tools, written] of Object.entries(toolExposure))
    if (!merged.has(tools))
      merged.set(tools, !isGlob(tools) && actionOn(rules, tools) === "deny" ? "hidden" : readExposure(written));
  return { toolExposure: Object.fromEntries(merged) };
}

function asking({ approvals = [] }: Limits, rules: ApprovalRule[]): Limits {
  // What is denied is hidden, and needs no second rule.
  const wanted = rules
    .slice(0, rules.findLastIndex(({ action }) => action === "ask") + 1)
    .filter(({ action }) => action !== "deny");
  if (wanted.length === 0) return {};
  const samples = approvalSamples([...approvals, ...wanted].map(({ tools }) => tools));
  const holds = (merged: ApprovalRule[]): boolean | undefined =>
    samples?.every((tool) =>
      [approvals, wanted].every((side) => strictness(firstMatch(merged, tool)) >= strictness(firstMatch(side, tool))),
    );
  const strictestFirst = [...approvals, ...wanted]
    .filter((rule) => strictness(rule) > 0)
    .sort((a, b) => strictness(b) - strictness(a));
  const merged = [approvals, [...approvals, ...wanted], [...wanted, ...approvals]].find(holds) ?? strictestFirst;
  return merged === approvals
    ? {}
    : { approvals: [...new Map(merged.map((rule) => [JSON.stringify(rule), rule])).values()] };
}

/** Limits under which no tool is freer than under either the old ones or the agent's rules. */
export function tighten(limits: Limits, given: ApprovalRule[], toolNames: readonly string[] = []): Limits {
  // A rule for files_read also means the tool files.read.
  const respelt = toolNames.flatMap((tools): ApprovalRule[] => {
    const rule = firstMatch(given, { name: modelSpelling(tools), inputSchema: {} });
    return rule && strictness(rule) > strictness(firstMatch(given, { name: tools, inputSchema: {} }))
      ? [{ ...rule, tools }]
      : [];
  });
  const rules = [...respelt, ...given];
  return { ...limits, ...hiding(limits, rules), ...asking(limits, rules) };
}
