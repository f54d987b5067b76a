"use client";
import { CircleAlert, CircleCheck, X } from "lucide-react";
import { createContext, type ReactNode, use, useCallback, useEffect, useRef, useState } from "react";
import { messageOf } from "../../server/domain/errors.ts";
import { Declined } from "../client/declined.ts";
import { Button, IconButton } from "./button.tsx";

interface ToastOptions {
  tone?: "success" | "danger";
  /** Adds an Undo button. It may be pressed after the page that made the toast is gone. */
  undo?(): Promise<unknown>;
}
type ShowToast = (message: string, options?: ToastOptions) => void;

const SHOWN_MS = 6000;
const SHOWN_WITH_CHOICE_MS = 15_000;

const ToastContext = createContext<ShowToast>(() => {});

export function useToast(): ShowToast {
  return use(ToastContext);
}

/** Shows the latest message. It stays while the pointer or the focus is on it. */
export function Toasts({ children }: { children: ReactNode }): ReactNode {
  const [toast, setToast] = useState<ToastOptions & { message: string }>();
  const region = useRef<HTMLDivElement>(null);
  const show = useCallback<ShowToast>((message, options) => setToast({ message, ...options }), []);

  useEffect(() => {
    if (!toast) return;
    // Showing it anew puts it above a dialog that opened since.
    region.current?.hidePopover();
    region.current?.showPopover();
    const timer = setInterval(
      () => region.current?.matches(":hover, :focus-within") || setToast(undefined),
      toast.undo || toast.tone === "danger" ? SHOWN_WITH_CHOICE_MS : SHOWN_MS,
    );
    return () => clearInterval(timer);
  }, [toast]);

  function undo(): void {
    setToast(undefined);
    toast?.undo?.().then(
      () => show("Undone."),
      (error: unknown) => error instanceof Declined || show(messageOf(error), { tone: "danger" }),
    );
  }

  return (
    <ToastContext value={show}>
      {children}
      <div ref={region} popover="manual" className="toasts" role="status" aria-label="Notifications">
        {toast && (
          <div className="toast" data-tone={toast.tone ?? "success"}>
            {toast.tone === "danger" ? <CircleAlert /> : <CircleCheck />}
            <span className="grow prose">{toast.message}</span>
            {toast.undo && (
              <Button small onClick={undo}>
                Undo
              </Button>
            )}
            <IconButton icon={X} label="Dismiss" onClick={() => setToast(undefined)} />
          </div>
        )}
      </div>
    </ToastContext>
  );
}
