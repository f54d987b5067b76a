import { approvalAnswer } from "../../domain/approval-rules.ts";
import { type ApprovalAnswer, approvalTitle, describeVerdict, type PendingApproval } from "../../domain/approvals.ts";
import { visibleJson } from "../../domain/invisible.ts";
import type { ClientInput } from "../../upstream/server-requests.ts";

/** A client's dialog would cut longer arguments, and nobody should approve what they cannot see. */
const SHOWN_MAX_CHARS = 8000;
const TITLES = { once: "Approve once", session: "Approve for this session", deny: "Deny" };

export function canElicit(client: ClientInput | undefined, approval: PendingApproval): client is ClientInput {
  const elicitation = client?.capabilities.elicitation;
  if (!elicitation || (elicitation.url && !elicitation.form) || approval.rule.panelOnly) return false;
  return visibleJson(approval.arguments).length <= SHOWN_MAX_CHARS;
}

/** Resolves to nothing when the dialog was dismissed, or accepted without a choice. */
export async function elicitApproval(
  client: ClientInput,
  approval: PendingApproval,
  signal: AbortSignal,
): Promise<ApprovalAnswer | undefined> {
  const { rule, script, hasSession, arguments: args } = approval;
  const choices = hasSession ? (["once", "session", "deny"] as const) : (["once", "deny"] as const);
  const message = `Toolyard: allow ${approvalTitle(approval)}${script ? ", called by a script" : ""}? It is held by ${describeVerdict(rule)}.\n\n${visibleJson(args)}`;
  const requestedSchema = {
    type: "object",
    properties: {
      choice: { type: "string", title: "Decision", enum: choices, enumNames: choices.map((choice) => TITLES[choice]) },
      reason: { type: "string", title: "Reason for a denial", description: "The model reads this." },
    },
    required: ["choice"],
  };
  const { action, content } = await client.ask(
    { method: "elicitation/create", params: { message, requestedSchema } },
    signal,
  );
  if (action === "decline") return { choice: "deny" };
  return action === "accept" ? approvalAnswer.safeParse(content).data : undefined;
}
