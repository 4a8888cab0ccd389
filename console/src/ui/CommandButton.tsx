// A button that runs a command, is disabled meanwhile, and shows the error if it fails.
import type { ReactNode } from "react";
import { hasRole } from "../api/login";
import type { Schemas } from "../api/types";
import { CommandError } from "./CommandError";
import { type Command, useCommandRunner } from "./useCommandRunner";

type CommandButtonProps = {
  command: Command;
  /** Only users with this role see the button. */
  requiredRole?: Schemas["Role"];
  primary?: boolean;
  children: ReactNode;
};

export function CommandButton({
  command,
  requiredRole = "Viewer",
  primary,
  children,
}: CommandButtonProps): ReactNode {
  const { run, isBusy, errorMessage } = useCommandRunner();

  function handleClick(): void {
    void run(command);
  }

  if (!hasRole(requiredRole)) {
    return null;
  }
  return (
    <>
      <button
        type="button"
        className={primary ? "primary" : ""}
        disabled={isBusy}
        onClick={handleClick}
      >
        {children}
      </button>
      <CommandError message={errorMessage} />
    </>
  );
}
