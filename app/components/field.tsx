"use client";
import { type ComponentProps, type ReactNode, useId } from "react";

interface FieldText {
  label: string;
  hint?: ReactNode;
  error?: string;
  /** Keeps the label for screen readers only. */
  hideLabel?: boolean;
}

interface ControlProps {
  id: string;
  "aria-invalid": boolean;
  "aria-describedby": string | undefined;
}

type ValueProps<Tag extends "input" | "textarea" | "select", Value = string> = FieldText &
  Omit<ComponentProps<Tag>, "onChange" | "value"> & { value: Value; onChange(value: Value): void; mono?: boolean };

/** A label, any control, and its hint or error. */
export function Field(props: FieldText & { children(control: ControlProps): ReactNode }): ReactNode {
  const { label, hint, error, hideLabel, children } = props;
  const id = useId();
  const noteId = error || hint ? `${id}-note` : undefined;
  return (
    <div className="field">
      <label htmlFor={id} className={hideLabel ? "visually-hidden" : undefined}>
        {label}
      </label>
      {children({ id, "aria-invalid": Boolean(error), "aria-describedby": noteId })}
      {error ? (
        <FieldError id={noteId}>{error}</FieldError>
      ) : (
        hint && (
          <p id={noteId} className="hint">
            {hint}
          </p>
        )
      )}
    </div>
  );
}

export function FieldError({ id, children }: { id?: string; children: ReactNode }): ReactNode {
  return children ? (
    <p id={id} role="alert" className="field-error">
      {children}
    </p>
  ) : null;
}

const EXACT_TEXT = { autoComplete: "off", autoCapitalize: "off", spellCheck: false };

export function TextField({ label, hint, error, hideLabel, onChange, mono, ...rest }: ValueProps<"input">): ReactNode {
  return (
    <Field {...{ label, hint, error, hideLabel }}>
      {(control) => (
        <input
          className={mono ? "input mono" : "input"}
          onChange={(event) => onChange(event.target.value)}
          {...EXACT_TEXT}
          {...control}
          {...rest}
        />
      )}
    </Field>
  );
}

export function TextArea({
  label,
  hint,
  error,
  hideLabel,
  onChange,
  mono,
  ...rest
}: ValueProps<"textarea">): ReactNode {
  return (
    <Field {...{ label, hint, error, hideLabel }}>
      {(control) => (
        <textarea
          className={mono ? "input mono" : "input"}
          rows={3}
          onChange={(event) => onChange(event.target.value)}
          {...(mono && EXACT_TEXT)}
          {...control}
          {...rest}
        />
      )}
    </Field>
  );
}

export interface Option<Value extends string> {
  value: Value;
  label: string;
}

/** An option that is a string is its own label. */
export function Select<Value extends string>(
  props: ValueProps<"select", Value> & { options: readonly (Option<Value> | Value)[] },
): ReactNode {
  const { label, hint, error, hideLabel, onChange, options, ...rest } = props;
  const labelled = options.map((it) => (typeof it === "string" ? { value: it, label: it || "Not set" } : it));
  return (
    <Field {...{ label, hint, error, hideLabel }}>
      {(control) => (
        <select className="input" onChange={(event) => onChange(event.target.value as Value)} {...control} {...rest}>
          {labelled.map(({ value, label }) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Switch(
  props: FieldText & { checked: boolean; onChange(checked: boolean): void; disabled?: boolean },
): ReactNode {
  const { checked, onChange, disabled, ...text } = props;
  return (
    <div className="switch">
      <Field {...text}>
        {(control) => (
          <input
            type="checkbox"
            role="switch"
            {...{ checked, disabled }}
            onChange={(event) => onChange(event.target.checked)}
            {...control}
          />
        )}
      </Field>
    </div>
  );
}
