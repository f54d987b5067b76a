import { type ReactNode, useEffect, useState } from "react";
import type { Resolution } from "../../server/domain/conflicts.ts";
import type { Choices, Conflict } from "../../server/domain/merge.ts";
import { ConflictDialog, type SideNames } from "../components/conflict-dialog.tsx";
import { Declined } from "./declined.ts";

interface Wording {
  title: string;
  explanation: string;
  sides: SideNames;
  confirmLabel: string;
}

interface Question {
  conflicts: Conflict[];
  wording: Wording;
  answer(choices: Choices | undefined): void;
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

let show: ((question: Question) => void) | undefined;

/** Throws `Declined` when the person cancels. */
export async function askForChoices(conflicts: Conflict[], wording = SAVING): Promise<Choices> {
  const choices = await new Promise<Choices | undefined>((answer) => show?.({ conflicts, wording, answer }));
  if (!choices) throw new Declined();
  return choices;
}

/** Sends an edit. While it is refused for conflicts, asks the person and sends it again with their choices. */
export async function withChoices<Answer extends { status: number; clone(): { json(): Promise<unknown> } }>(
  send: (resolution: Resolution) => Promise<Answer>,
  wording?: Wording,
): Promise<Answer> {
  let resolution: Resolution = {};
  for (;;) {
    const response = await send(resolution);
    if (response.status !== 409) return response;
    const { error } = (await response.clone().json()) as { error: { conflicts?: Conflict[]; seen?: string } };
    if (!error.conflicts) return response;
    const choices = await askForChoices(error.conflicts, wording);
    resolution = {
      seen: error.seen,
      choices: { ...(error.seen === resolution.seen && resolution.choices), ...choices },
    };
  }
}

/** Shows the questions. It lives above the pages, since an Undo can be pressed after its page is gone. */
export function ChoicesDialog(): ReactNode {
  const [question, setQuestion] = useState<Question>();
  useEffect(() => void (show = setQuestion), []);
  if (!question) return null;
  const { explanation, ...wording } = question.wording;
  const answer = (choices?: Choices): void => (setQuestion(undefined), question.answer(choices));
  return (
    <ConflictDialog {...wording} conflicts={question.conflicts} onConfirm={answer} onClose={() => answer()}>
      {explanation}
      {question.conflicts[0]?.kind !== "server" && " Changes that are not shown here are all kept."}
    </ConflictDialog>
  );
}
