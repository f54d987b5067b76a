import { answerOf } from "../../server/domain/api-answer.ts";
import { toast } from "../components/toast.tsx";
import { revertChange } from "./server-edits.ts";

/** What the API answers to an edit of a scope's servers. */
export interface Saved {
  changeId?: number;
  file?: string;
  problems?: string[];
  remarks?: string[];
}

/** Confirms an edit, offers to undo it, and says what it means for the agent's file. */
export function savedToast(
  message: string,
  scope: string,
  { changeId, file, problems = [], remarks = [] }: Saved,
): void {
  const aboutFile = problems.length > 0 ? problems.join(" ") : file ? "A running Pi needs /reload to see it." : "";
  toast([message, ...remarks, aboutFile].join(" ").trim(), {
    tone: problems.length > 0 ? "danger" : "success",
    undo: changeId === undefined ? undefined : () => answerOf(revertChange(scope, changeId)),
  });
}
