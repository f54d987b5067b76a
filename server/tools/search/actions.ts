import { entriesOf, termOf } from "../../domain/words.ts";

/** Servers offer each thing as get, list, create, update and delete. Only the verb tells those tools apart. */
export type Action = "read" | "create" | "update" | "delete";

const VERBS: Record<Action, string> = {
  read: "get list read fetch retrieve show view search find lookup look query describe check see what which who where",
  create: `create add new make insert generate write post send publish submit upload schedule book register save draft
    draw build render compose produce plot scaffold`,
  update: "update edit modify change set patch rename move replace alter adjust mark assign reschedule",
  delete: "delete remove erase destroy drop purge clear trash discard wipe cancel revoke rid",
};

const actions = new Map(
  Object.entries(VERBS).flatMap(([action, verbs]) => entriesOf(verbs).map((verb) => [termOf(verb), action as Action])),
);

export function actionOf(term: string): Action | undefined {
  return actions.get(term);
}
