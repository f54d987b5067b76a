import type { Command } from "commander";
import { answerOf } from "../domain/api-answer.ts";
import { type ApprovalAnswer, approvalTitle, describeVerdict, shortId } from "../domain/approvals.ts";
import { ToolyardError } from "../domain/errors.ts";
import { revealInvisible, visibleJson } from "../domain/invisible.ts";
import { ask, withBackend } from "./backend.ts";
import { indented, JSON_FLAG, print, printJson } from "./terminal.ts";

const ID_ARGUMENT = ["<id>", "its id, from toolyard approvals"] as const;

export function addApprovalCommands(program: Command): void {
  const approvals = program
    .command("approvals")
    .description("list your calls that wait for approval, with their arguments, or answer one")
    .option(...JSON_FLAG)
    .action(list);
  approvals
    .command("approve")
    .description("let a waiting call run")
    .argument(...ID_ARGUMENT)
    .option("--session", "also approve this tool for the rest of that agent's session")
    .action((id, flags) => answer(id, { choice: flags.session ? "session" : "once" }));
  approvals
    .command("deny")
    .description("refuse a waiting call")
    .argument(...ID_ARGUMENT)
    .option("--reason <text>", "what the model is told")
    .action((id, { reason }) => answer(id, { choice: "deny", reason }));
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const { approvals } = await ask((api) => api.approvals.$get());
  if (json) return printJson({ approvals });
  if (approvals.length === 0) return print("No call waits for approval.");
  for (const approval of approvals) {
    const seconds = Math.ceil((approval.expiresAt - Date.now()) / 1000);
    print(`${shortId(approval)}  ${approvalTitle(approval)}, from ${revealInvisible(approval.client)}`);
    print(indented(`Held by ${describeVerdict(approval.rule)} for ${seconds} s more.`));
    print(indented(visibleJson(approval.arguments)));
  }
  print("\nAnswer with: toolyard approvals approve ID, or: toolyard approvals deny ID");
}

function answer(id: string, json: ApprovalAnswer): Promise<void> {
  return withBackend(async ({ api }) => {
    const { approvals } = await answerOf(api.approvals.$get());
    const [approval, another] = approvals.filter((it) => it.id === id || shortId(it) === id);
    if (!approval)
      throw new ToolyardError(
        "not_found",
        `No call with the id "${id}" waits. It may have been answered, or timed out.`,
      );
    if (another) throw new ToolyardError("conflict", "Two calls have that id. Take the whole one from --json.");
    await answerOf(api.approvals[":id"].$post({ param: { id: approval.id }, json }));
    print(`${json.choice === "deny" ? "Denied" : "Approved"} ${approvalTitle(approval)}.`);
  });
}
