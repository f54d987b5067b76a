import { type ReactNode, useEffect, useState } from "react";
import type { Failure } from "../../server/api/api.ts";
import type { Resolution } from "../../server/domain/conflicts.ts";
import type { Choices, Conflict } from "../../server/domain/merge.ts";
import { ConflictDialog, type SideNames } from "../components/conflict-dialog.tsx";
import { ConfirmDialog } from "../components/dialog.tsx";
import { Declined } from "./declined.ts";

interface Wording {
  title: string;
  explanation: string;
  sides: SideNames;
  confirmLabel: string;
}

interface Refusable {
  status: number;
  clone(): { json(): Promise<unknown> };
}

const SAVING: Wording = {
  title: "This was changed while you were editing",
  explanation: "Nothing is saved yet. Choose what to keep.",
  sides: { ours: "Saved now", theirs: "Your edit" },
  confirmLabel: "Save",
};

export const REVERTING: Wording = {
  title: "This was changed again since",
  explanation: "Nothing is reverted yet. Choose what to keep.",
  sides: { ours: "As it is now", theirs: "As before that change" },
  confirmLabel: "Revert",
};

let show: ((question: ReactNode) => void) | undefined;

/** Throws `Declined` when the dialog answers with nothing. */
async function ask<Answer>(dialog: (answer: (given?: Answer) => void) => ReactNode): Promise<Answer> {
  const given = await new Promise<Answer | undefined>((answer) => show?.(dialog(answer)));
  show?.(null);
  if (!given) throw new Declined();
  return given;
}

/** Throws `Declined` when the person cancels. */
export function askForChoices(conflicts: Conflict[], { explanation, ...wording } = SAVING): Promise<Choices> {
  return ask<Choices>((answer) => (
    <ConflictDialog {...wording} conflicts={conflicts} onConfirm={answer} onClose={() => answer()}>
      {explanation}
      {conflicts[0]?.kind !== "server" && " Changes that are not shown here are all kept."}
    </ConflictDialog>
  ));
}

async function refusalOf(response: Refusable): Promise<Partial<Failure["error"]>> {
  return response.status === 409 ? ((await response.clone().json()) as Failure).error : {};
}

/** Sends an edit. While it is refused for conflicts, asks the person and sends it again with their choices. */
export async function withChoices<Answer extends Refusable>(
  send: (resolution: Resolution) => Promise<Answer>,
  wording?: Wording,
): Promise<Answer> {
  let resolution: Resolution = {};
  for (;;) {
    const response = await send(resolution);
    const error = await refusalOf(response);
    if (!error.conflicts) return response;
    const choices = await askForChoices(error.conflicts, wording);
    resolution = {
      seen: error.seen,
      choices: { ...(error.seen === resolution.seen && resolution.choices), ...choices },
    };
  }
}

/** Sends an edit. If it would stop a server for others, says so and sends it again once the person agrees. */
export async function withConsequences<Answer extends Refusable>(
  send: (accepted: string[]) => Promise<Answer>,
): Promise<Answer> {
  let accepted: string[] = [];
  for (;;) {
    const response = await send(accepted);
    const { consequences } = await refusalOf(response);
    if (!consequences) return response;
    accepted = await ask<string[]>((answer) => (
      <ConfirmDialog
        title="This stops the server for others"
        confirmLabel="Save anyway"
        onConfirm={() => answer(consequences)}
        onClose={() => answer()}
      >
        <div className="stack tight">
          {consequences.map((sentence) => (
            <p key={sentence}>{sentence}</p>
          ))}
          <p>Nothing is saved yet.</p>
        </div>
      </ConfirmDialog>
    ));
  }
}

/** Shows the questions. It lives above the pages, since an Undo can be pressed after its page is gone. */
export function ChoicesDialog(): ReactNode {
  const [question, setQuestion] = useState<ReactNode>();
  useEffect(() => void (show = setQuestion), []);
  return question;
}
