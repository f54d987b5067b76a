"use client";
import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import type { JsonResponse } from "../../server/domain/api-answer.ts";
import { useAction } from "../client/use-api.ts";
import { IconButton } from "./button.tsx";
import { SubmitRow } from "./form.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  /** A `sheet` slides in from the right. `palette` and `drawer` have no heading. */
  kind?: "normal" | "wide" | "sheet" | "palette" | "drawer";
  children: ReactNode;
}

/** Modal for as long as it is rendered. The first field takes the focus, and the opener gets it back. */
export function Dialog({ title, onClose, kind = "normal", children }: DialogProps): ReactNode {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    if (kind !== "sheet" && kind !== "drawer") dialog?.querySelector<HTMLElement>(".input:enabled")?.focus();
    return () => dialog?.close();
  }, [kind]);
  function close(): void {
    const dialog = ref.current;
    if (!dialog?.querySelector("[data-unsaved]") || confirm("You have unsaved changes. Close and lose them?"))
      onClose();
    else if (!dialog.open) dialog.showModal();
  }
  return (
    <dialog
      ref={ref}
      className="dialog"
      data-kind={kind}
      aria-label={title}
      onCancel={(event) => {
        // A file input's own cancel event bubbles. A second Escape cannot be refused, and arrives as `close`.
        if (event.target !== event.currentTarget || !event.cancelable) return;
        event.preventDefault();
        close();
      }}
      onClose={(event) => event.target === event.currentTarget && !event.currentTarget.open && close()}
      // The second half of a double click that opened it lands on the backdrop.
      onMouseDown={(event) => event.target === event.currentTarget && event.detail < 2 && close()}
    >
      <div className="dialog-body">
        {kind !== "palette" && kind !== "drawer" && (
          <div className="dialog-heading">
            <h2 className="grow">{title}</h2>
            <IconButton icon={X} label="Close" onClick={close} />
          </div>
        )}
        {children}
      </div>
    </dialog>
  );
}

/** Asks before something that cannot be undone. What can be undone gets a toast instead. */
export function ConfirmDialog(
  props: DialogProps & { confirmLabel: string; pending?: boolean; onConfirm(): void },
): ReactNode {
  const { confirmLabel, pending, onConfirm, children, ...dialog } = props;
  return (
    <Dialog {...dialog}>
      <div className="muted">{children}</div>
      <SubmitRow type="button" onCancel={dialog.onClose} variant="danger" pending={pending} onClick={onConfirm}>
        {confirmLabel}
      </SubmitRow>
    </Dialog>
  );
}

/** A `ConfirmDialog` that sends its request itself. Unless `onDone` says otherwise, it then closes. */
export function ConfirmRequest(
  props: DialogProps & { confirmLabel: string; request(): Promise<JsonResponse>; onDone?(): void; refresh?: boolean },
): ReactNode {
  const { request, onDone = props.onClose, refresh, ...dialog } = props;
  const action = useAction(request, { onDone: () => onDone(), refresh });
  return <ConfirmDialog {...dialog} pending={action.pending} onConfirm={() => action.run()} />;
}
