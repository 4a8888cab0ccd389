// The one way to send a command that needs no input. It shows only to those who may send it.

import { Button } from "@mantine/core";
import { type ReactNode, useRef, useState } from "react";

import { refreshAll } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { useHasRole } from "../../api/user";
import {
  confirm,
  ignoreRepeatedClick,
  reportFailure,
  reportSuccess,
} from "./feedback";

export type ButtonProps = {
  label: string;
  role?: Schemas["Role"];
  isPrimary?: boolean;
  isDisabled?: boolean;
  /** What the user is told once it has worked. */
  done?: string;
};

type CommandButtonProps = ButtonProps & {
  /** It may give `false` to say that the user has backed out. */
  command: () => Promise<unknown>;
  /** What the user has to agree to first. */
  question?: ReactNode;
};

export function CommandButton({
  command,
  question,
  ...button
}: CommandButtonProps): ReactNode {
  const [isRunning, setIsRunning] = useState(false);
  const hideLastFailure = useRef<() => void>(undefined);

  async function run(): Promise<void> {
    if (question && !(await confirm(button.label, question))) {
      return;
    }
    hideLastFailure.current?.();
    setIsRunning(true);
    try {
      const outcome = await command();
      if (button.done && outcome !== false) {
        reportSuccess(button.done);
      }
    } catch (error) {
      hideLastFailure.current = reportFailure(
        `${button.label} has failed`,
        error as Error,
      );
    }
    void refreshAll();
    setIsRunning(false);
  }

  return <ActionButton {...button} isRunning={isRunning} onClick={run} />;
}

type ActionButtonProps = ButtonProps & {
  isRunning?: boolean;
  onClick: () => void;
};

export function ActionButton({
  label,
  role = "Viewer",
  isPrimary,
  isDisabled,
  isRunning,
  onClick,
}: ActionButtonProps): ReactNode {
  if (!useHasRole(role)) {
    return null;
  }
  return (
    <Button
      size="xs"
      style={{ flex: "none" }}
      variant={isPrimary ? "filled" : "default"}
      disabled={isDisabled}
      loading={isRunning}
      onClickCapture={ignoreRepeatedClick}
      onClick={onClick}
    >
      {label}
    </Button>
  );
}
