"use client";
import { CircleAlert, CircleCheck, X } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../server/domain/errors.ts";
import { Declined } from "../client/declined.ts";
import { Button, IconButton } from "./button.tsx";

interface ToastOptions {
  tone?: "success" | "danger";
  /** Adds an Undo button. It may be pressed after the page that made the toast is gone. */
  undo?(): Promise<unknown>;
}
type Toast = ToastOptions & { message: string };

const SHOWN_MS = 6000;
const SHOWN_WITH_CHOICE_MS = 15_000;

let show: ((toast: Toast) => void) | undefined;

export function toast(message: string, options?: ToastOptions): void {
  show?.({ message, ...options });
}

/** Shows the latest message. It stays while the pointer or the focus is on it. */
export function Toasts(): ReactNode {
  const [shown, setShown] = useState<Toast>();
  const region = useRef<HTMLDivElement>(null);
  useEffect(() => void (show = setShown), []);

  useEffect(() => {
    if (!shown) return;
    // Showing it anew puts it above a dialog that opened since.
    region.current?.hidePopover();
    region.current?.showPopover();
    const timer = setInterval(
      () => region.current?.matches(":hover, :focus-within") || setShown(undefined),
      shown.undo || shown.tone === "danger" ? SHOWN_WITH_CHOICE_MS : SHOWN_MS,
    );
    return () => clearInterval(timer);
  }, [shown]);

  function undo(): void {
    setShown(undefined);
    shown?.undo?.().then(
      () => toast("Undone."),
      (error: unknown) => error instanceof Declined || toast(messageOf(error), { tone: "danger" }),
    );
  }

  return (
    <div ref={region} popover="manual" className="toasts" role="status" aria-label="Notifications">
      {shown && (
        <div className="toast" data-tone={shown.tone ?? "success"}>
          {shown.tone === "danger" ? <CircleAlert /> : <CircleCheck />}
          <span className="grow prose">{shown.message}</span>
          {shown.undo && <Button onClick={undo}>Undo</Button>}
          <IconButton icon={X} label="Dismiss" onClick={() => setShown(undefined)} />
        </div>
      )}
    </div>
  );
}
