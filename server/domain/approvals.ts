import { hasTrait, type ToolTrait } from "./annotations.ts";
import { matchesGlob } from "./exposure.ts";
import { revealInvisible } from "./invisible.ts";
import type { JsonObject, ToolAnnotations, ToolDefinition } from "./tools.ts";

export const APPROVAL_ACTIONS = ["allow", "ask", "deny"] as const;
export const APPROVAL_RULES_MAX = 100;
export const DEFAULT_WAIT_SECONDS = 300;
export const WAIT_MAX_SECONDS = 3600;
export const REASON_MAX_CHARS = 2000;

export interface ApprovalRule {
  /** A glob over the server's own tool names. */
  tools: string;
  /** Only tools whose annotations say this. */
  when?: ToolTrait;
  action: (typeof APPROVAL_ACTIONS)[number];
  /** Never ask through the client, which is also the holder of the key. */
  panelOnly?: boolean;
  waitSeconds?: number;
}

/** One party's ordered rules. */
export interface RuleSet {
  owner: "project" | "person";
  rules: readonly ApprovalRule[];
}

/** The rule that asks about a tool, or denies it. */
export interface Verdict extends ApprovalRule {
  owner: RuleSet["owner"];
}

export const CHOICES = ["once", "session", "deny"] as const;
export const ANSWERED_VIA = ["panel", "command", "client", "program"] as const;

export interface ApprovalAnswer {
  choice: (typeof CHOICES)[number];
  /** With a denial, it goes to the model. */
  reason?: string;
}

/** A call that waits for its caller's yes. */
export interface PendingApproval {
  id: string;
  /** The project's slug, or `me`. */
  scope: string;
  /** Empty for Toolyard's own tools. */
  server: string;
  tool: string;
  annotations?: ToolAnnotations;
  /** What will be sent. Secrets are masked for a person, and not for a program that embeds Toolyard. */
  arguments: JsonObject;
  client: string;
  /** Whether the call belongs to an MCP session, and so can be approved for all of it. */
  hasSession: boolean;
  script?: { line?: number };
  traceId: number;
  rule: Verdict;
  askedAt: number;
  expiresAt: number;
}

/** What the trace keeps of a decision. */
export interface ApprovalRecord {
  rule: Verdict;
  decision: "waiting" | "approved" | "approved-for-session" | "denied" | "denied-by-rule" | "unanswered" | "withdrawn";
  /** Who answered, and where. */
  by?: string;
  via?: (typeof ANSWERED_VIA)[number];
  waitedMs?: number;
}

export function firstMatch(
  rules: readonly ApprovalRule[],
  { name, annotations }: ToolDefinition,
): ApprovalRule | undefined {
  return rules.find(({ tools, when }) => matchesGlob(tools, name) && (!when || hasTrait(annotations, when)));
}

/**
 * In each set the first matching rule decides. Between sets the strictest does, so nobody loosens another's rule.
 * A rule that a rename would have escaped counts as well.
 */
export function verdictOn(
  sets: readonly RuleSet[],
  tool: ToolDefinition,
  formerNames: readonly string[] = [],
): Verdict | undefined {
  let strictest: Verdict | undefined;
  for (const { owner, rules } of sets) {
    const rule = firstMatch(rules, tool);
    if (rule && strictness(rule) > strictness(strictest)) strictest = { ...rule, owner };
    for (const name of formerNames) {
      const former = firstMatch(rules, { ...tool, name });
      if (former && !matchesGlob(former.tools, tool.name) && strictness(former) > strictness(strictest))
        strictest = { ...former, owner };
    }
  }
  return strictest;
}

export function strictness(rule: ApprovalRule | undefined): number {
  if (!rule || rule.action === "allow") return 0;
  return rule.action === "deny" ? 3 : rule.panelOnly ? 2 : 1;
}

/** Such as: the project's rule "ask: write_* (destructive)". */
export function describeVerdict({ owner, action, tools, when }: Verdict): string {
  return `${owner === "project" ? "the project's" : "the personal"} rule "${action}: ${tools}${when ? ` (${when})` : ""}"`;
}

export function approvalTitle({ server, tool }: Pick<PendingApproval, "server" | "tool">): string {
  return revealInvisible(server ? `${server}/${tool}` : tool);
}

/** What a person types to answer. */
export function shortId({ id }: Pick<PendingApproval, "id">): string {
  return id.slice(0, 8);
}

/** For a terminal. It may end up in a log, so it names no argument. */
export function waitingNotice(approval: PendingApproval): string {
  const client = revealInvisible(approval.client).replace(/\s+/g, " ");
  return [
    `Toolyard: ${approvalTitle(approval).replace(/\s+/g, " ")}, called by ${client}, waits for your approval.`,
    `See its arguments with "toolyard approvals", then run: toolyard approvals approve ${shortId(approval)} (or deny)`,
  ].join("\n");
}
