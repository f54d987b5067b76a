import type { ReactNode } from "react";
import { TextField } from "../components/field.tsx";

export function NewPasswordField(props: { value: string; onChange(value: string): void; error?: string }): ReactNode {
  return (
    <TextField
      label="New password"
      type="password"
      autoComplete="new-password"
      hint="At least 10 characters."
      {...props}
    />
  );
}
