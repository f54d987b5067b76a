"use client";
import { type ComponentProps, type ReactNode, useEffect, useRef } from "react";
import type { ToolyardError } from "../../server/domain/errors.ts";
import { useUnsavedChanges } from "../client/unsaved-changes.ts";
import { Button } from "./button.tsx";
import { ErrorNotice } from "./notice.tsx";

type FormProps = Omit<ComponentProps<"form">, "onSubmit"> & {
  onSubmit(): void;
  error?: ToolyardError;
  /** It holds typed work, so closing its dialog or leaving the page asks first. */
  isDirty?: boolean;
};

/** After a failure it moves to the first field at fault. An error that no field shows is shown at the end. */
export function Form({
  onSubmit,
  error,
  isDirty = false,
  children,
  className = "stack",
  ...rest
}: FormProps): ReactNode {
  useUnsavedChanges(isDirty);
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const invalid = error?.fields && form.current?.querySelector<HTMLElement>('[aria-invalid="true"]');
    invalid?.closest("details")?.setAttribute("open", "");
    invalid?.focus();
  }, [error]);
  return (
    <form
      ref={form}
      noValidate
      data-unsaved={isDirty || undefined}
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        onSubmit();
      }}
      {...rest}
    >
      {children}
      {error && (
        <div className={error.fields && "unless-beside-field"}>
          <ErrorNotice error={error} />
        </div>
      )}
    </form>
  );
}

/** The last row of a form or dialog. Its props are those of the button. */
export function SubmitRow({ onCancel, ...props }: ComponentProps<typeof Button> & { onCancel?(): void }): ReactNode {
  return (
    <div className="row end">
      {onCancel && <Button onClick={onCancel}>Cancel</Button>}
      <Button type="submit" variant="primary" {...props} />
    </div>
  );
}
