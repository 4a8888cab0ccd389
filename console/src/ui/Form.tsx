// A row of fields with a submit button, which is disabled while the form is sent. It shows the
// error if that fails.
import type { ReactNode, SubmitEvent } from "react";
import { hasRole } from "../api/login";
import type { Schemas } from "../api/types";
import { CommandError } from "./CommandError";
import { useCommandRunner } from "./useCommandRunner";

/** The text of each field, by the field's `name`. */
export type FormValues = Record<string, string>;

type FormProps = {
  submitLabel: string;
  onSubmit: (values: FormValues) => unknown;
  /** Only users with this role see the form. Without one, it shows even before logging in. */
  requiredRole?: Schemas["Role"];
  children: ReactNode;
};

export function Form({
  submitLabel,
  onSubmit,
  requiredRole,
  children,
}: FormProps): ReactNode {
  const { run, isBusy, errorMessage } = useCommandRunner();

  function handleSubmit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const formData = new FormData(event.currentTarget);
    const values = Object.fromEntries(formData) as FormValues;
    void run(() => onSubmit(values));
  }

  if (requiredRole && !hasRole(requiredRole)) {
    return null;
  }
  return (
    <form className="row" onSubmit={handleSubmit}>
      {children}
      <button className="primary" disabled={isBusy}>
        {submitLabel}
      </button>
      <CommandError message={errorMessage} />
    </form>
  );
}
