// A labelled input. Unless its props say otherwise, it is required and a number may have decimals.
import type { InputHTMLAttributes, ReactNode } from "react";

type FieldProps = InputHTMLAttributes<HTMLInputElement> & { label: string };

export function Field({ label, ...inputProps }: FieldProps): ReactNode {
  return (
    <label>
      {label}
      <input required step="any" {...inputProps} />
    </label>
  );
}
