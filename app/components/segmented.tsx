"use client";
import { type ReactNode, useId } from "react";
import type { Option } from "./field.tsx";

interface SegmentedProps<Value extends string> {
  label: string;
  value: Value | undefined;
  options: readonly (Option<Value> & { title?: string; disabled?: boolean })[];
  onChange(value: Value): void;
  disabled?: boolean;
}

/** One choice of a few. They are real radio buttons, so the arrow keys work. */
export function Segmented<Value extends string>({
  label,
  value,
  options,
  onChange,
  disabled,
}: SegmentedProps<Value>): ReactNode {
  const name = useId();
  return (
    <div role="radiogroup" aria-label={label} className="segmented">
      {options.map((option) => (
        <label key={option.value} title={option.title} data-value={option.value}>
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            disabled={disabled || option.disabled}
            onChange={() => onChange(option.value)}
          />
          {option.label}
        </label>
      ))}
    </div>
  );
}
