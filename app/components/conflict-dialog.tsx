"use client";
import "./conflict-dialog.css";
import { type ReactNode, useId, useState } from "react";
import { revealInvisible } from "../../server/domain/invisible.ts";
import type { Choice, Choices, Conflict } from "../../server/domain/merge.ts";
import type { ServerConfig } from "../../server/domain/server-entry.ts";
import { formatJson, formatServer } from "../client/format.ts";
import { Destination } from "./destination.tsx";
import { Dialog } from "./dialog.tsx";
import { Form, SubmitRow } from "./form.tsx";

/** What to call the two sides, such as "In Toolyard" and "In the file". */
export type SideNames = Record<"ours" | "theirs", string>;

interface ConflictDialogProps {
  title: string;
  /** With their secrets masked, by `maskConflict`. */
  conflicts: readonly Conflict[];
  sides: SideNames;
  confirmLabel?: string;
  pending?: boolean;
  onConfirm(choices: Choices): void;
  onClose(): void;
  /** What happened, in a sentence. */
  children?: ReactNode;
}

const ITEM_NAMES: Record<string, string> = {
  env: "Variable",
  headers: "Header",
  toolExposure: "Exposure rule",
  approvals: "Approval rule",
  descriptions: "Wording of",
  oauth: "OAuth",
};

const WHOLE: Record<Exclude<Conflict["kind"], "value">, [title: string, why: string]> = {
  order: ["Order of the rules", "All the rules are kept. Their order decides which one wins for some tools."],
  server: [
    "The whole server",
    "These two cannot be combined. The one that you do not choose goes, with all its edits.",
  ],
  destination: [
    "Destination",
    "Each side changed a different part of how the server is reached. Its secrets go to the version that you choose.",
  ],
  exposure: [
    "Exposure and guardrails",
    "Together, the changes could give agents more access to a tool than either side does.",
  ],
};

function titleOf({ key, kind }: Conflict): string {
  if (kind !== "value") return WHOLE[kind][0];
  const [field = "", ...item] = key.replace(/^(entry|options)\./, "").split(".");
  if (item.length > 0) return `${ITEM_NAMES[field] ?? field} ${item.join(".")}`;
  return field
    .replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)
    .replace(/^./, (first) => first.toUpperCase());
}

function Value({ kind, value }: { kind: Conflict["kind"]; value: unknown }): ReactNode {
  if (value === undefined) return <span className="muted">{kind === "server" ? "Removed" : "Not set"}</span>;
  if (kind === "destination") return <Destination entry={(value as ServerConfig).entry} />;
  const shown = kind === "server" || kind === "exposure" ? formatServer(value as ServerConfig) : value;
  return <pre className="prose">{revealInvisible(typeof shown === "string" ? shown : formatJson(shown))}</pre>;
}

/** Shows both values of each conflict, and takes a choice for each. None is chosen beforehand. */
export function ConflictDialog(props: ConflictDialogProps): ReactNode {
  const { title, conflicts, sides, confirmLabel = "Save", pending, onConfirm, onClose, children } = props;
  const [choices, setChoices] = useState<Choices>({});
  const id = useId();
  const names: Record<Choice, string> = { ...sides, both: "Both together" };
  return (
    <Dialog title={title} kind="wide" onClose={onClose}>
      <Form onSubmit={() => onConfirm(choices)}>
        {children && <p className="muted">{children}</p>}
        {conflicts.map((conflict) => {
          const { key, kind } = conflict;
          const offered: Choice[] = conflict.both === undefined ? ["ours", "theirs"] : ["ours", "theirs", "both"];
          return (
            <div key={key} role="radiogroup" aria-label={titleOf(conflict)} className="stack tight">
              <h3 className="prose">{revealInvisible(titleOf(conflict))}</h3>
              {kind !== "value" && <p className="hint">{WHOLE[kind][1]}</p>}
              <div className="conflict-sides">
                {offered.map((side) => (
                  <label key={side} className="card padded stack tight" data-side={side}>
                    <span className="row">
                      <input
                        type="radio"
                        name={`${id} ${key}`}
                        checked={choices[key] === side}
                        onChange={() => setChoices({ ...choices, [key]: side })}
                      />
                      <strong>{names[side]}</strong>
                    </span>
                    <Value kind={kind} value={conflict[side]} />
                  </label>
                ))}
              </div>
            </div>
          );
        })}
        <SubmitRow onCancel={onClose} pending={pending} disabled={conflicts.some(({ key }) => !choices[key])}>
          {confirmLabel}
        </SubmitRow>
      </Form>
    </Dialog>
  );
}
