// Says why a command failed, beside the control that ran it.
import type { ReactNode } from "react";

type CommandErrorProps = { message: string | undefined };

export function CommandError({ message }: CommandErrorProps): ReactNode {
  if (!message) {
    return null;
  }
  return (
    <span className="error" role="alert">
      {message}
    </span>
  );
}
