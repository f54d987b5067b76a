import type { ReactNode } from "react";
import type { Draft } from "../client/use-draft.ts";
import { Button } from "./button.tsx";
import { Diff } from "./diff.tsx";
import { Notice } from "./notice.tsx";

interface SaveBarProps {
  draft: Omit<Draft<unknown>, "value" | "set" | "settle">;
  pending: boolean;
  /** Without it, Save submits the form around the bar. */
  onSave?(): void;
  onDiscard?(): void;
  /** What saving would change. */
  children?: ReactNode;
}

/** Stays in view while a draft is unsaved. If someone else came first, it shows both versions and asks. */
export function SaveBar({ draft, pending, onSave, onDiscard, children = "Unsaved changes" }: SaveBarProps): ReactNode {
  if (!draft.isDirty) return null;
  const conflict = pending ? undefined : draft.conflict;
  return (
    <div className="save-bar stack" role="region" aria-label="Unsaved changes">
      {conflict && (
        <Notice tone="warning" title="This was changed elsewhere while you were editing">
          <p>Your edit is kept. Saving it would replace the lines marked - with the lines marked +.</p>
          <Diff before={conflict.theirs} after={conflict.mine} />
        </Notice>
      )}
      <div className="row end">
        <div className="grow row">{children}</div>
        <Button variant="ghost" onClick={() => (draft.discard(), onDiscard?.())}>
          {conflict ? "Take theirs" : "Discard"}
        </Button>
        <Button variant="primary" type={onSave ? "button" : "submit"} pending={pending} onClick={onSave}>
          {conflict ? "Save mine" : "Save"}
        </Button>
      </div>
    </div>
  );
}
