import { z } from "zod";
import { TOOL_TRAITS } from "./annotations.ts";
import {
  APPROVAL_ACTIONS,
  APPROVAL_RULES_MAX,
  type ApprovalAnswer,
  type ApprovalRule,
  CHOICES,
  REASON_MAX_CHARS,
  WAIT_MAX_SECONDS,
} from "./approvals.ts";

const GLOB_MAX_CHARS = 256;

const rule = z.object({
  tools: z.string().trim().min(1, "Name a tool, or write * for all.").max(GLOB_MAX_CHARS),
  when: z.enum(TOOL_TRAITS, `Choose one of ${TOOL_TRAITS.join(", ")}.`).optional(),
  action: z.enum(APPROVAL_ACTIONS, "Choose allow, ask or deny."),
  panelOnly: z.boolean().optional(),
  waitSeconds: z.int().min(1).max(WAIT_MAX_SECONDS).optional(),
});

/** A merge of two edits may have made it longer than anybody can send. */
export const storedApprovalRules = z.array(rule);

/** Strict, because a misspelt field would leave a rule looser than its author thinks. */
export const approvalRules: z.ZodType<ApprovalRule[], ApprovalRule[]> = z
  .array(rule.strict())
  .max(APPROVAL_RULES_MAX, `There can be at most ${APPROVAL_RULES_MAX} rules.`);

export const approvalAnswer: z.ZodType<ApprovalAnswer, ApprovalAnswer> = z.object({
  choice: z.enum(CHOICES, "Choose once, session or deny."),
  reason: z.string().max(REASON_MAX_CHARS).optional(),
});
