import type { ReactNode } from "react";
import type { Draft } from "../client/use-draft.ts";
import { Button } from "./button.tsx";

interface SaveBarProps {
  draft: Pick<Draft<unknown>, "isDirty" | "isBehind" | "discard">;
  pending: boolean;
  /** Without it, Save submits the form around the bar. */
  onSave?(): void;
  onDiscard?(): void;
  /** What saving would change. */
  children?: ReactNode;
}

/** Stays in view while a draft is unsaved. */
export function SaveBar({ draft, pending, onSave, onDiscard, children = "Unsaved changes" }: SaveBarProps): ReactNode {
  if (!draft.isDirty) return null;
  return (
    <div className="save-bar stack" role="region" aria-label="Unsaved changes">
      {draft.isBehind && !pending && (
        <p className="hint">
          This was changed elsewhere meanwhile. Saving keeps both changes, and asks you to choose if they conflict.
        </p>
      )}
      <div className="row end">
        <div className="grow row">{children}</div>
        <Button variant="ghost" onClick={() => (draft.discard(), onDiscard?.())}>
          Discard
        </Button>
        <Button variant="primary" type={onSave ? "button" : "submit"} pending={pending} onClick={onSave}>
          Save
        </Button>
      </div>
    </div>
  );
}
