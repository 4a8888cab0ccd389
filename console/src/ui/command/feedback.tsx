// Asks before a risky command, and says how each command has ended.

import { Code, Stack, Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import { notifications } from "@mantine/notifications";
import type { MouseEvent, ReactNode } from "react";

const SUCCESS_SHOWN_MS = 2500;
const FAILURE_SHOWN_MS = 15_000;

export const DANGER_COLOUR = "red.9";

/** The second click of a double click may land on whatever has moved under the pointer. */
export function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
  }
}

export function confirm(verb: string, question: ReactNode): Promise<boolean> {
  return new Promise((resolve) => {
    modals.openConfirmModal({
      title: verb,
      children: (
        <Text component="div" size="sm">
          {question}
        </Text>
      ),
      labels: { confirm: verb, cancel: "Go back" },
      confirmProps: {
        color: DANGER_COLOUR,
        onClickCapture: ignoreRepeatedClick,
      },
      closeOnClickOutside: false,
      onConfirm: () => resolve(true),
      onClose: () => resolve(false),
    });
  });
}

export function reportSuccess(message: string): void {
  notifications.show({
    message,
    color: "green",
    role: "status",
    autoClose: SUCCESS_SHOWN_MS,
    withBorder: true,
  });
}

/** Gives the function that takes the message away again. */
export function reportFailure(title: string, error: Error): () => void {
  const id = notifications.show({
    title,
    message: error.message,
    color: "red",
    autoClose: FAILURE_SHOWN_MS,
    withBorder: true,
  });
  return () => notifications.hide(id);
}

export function showSecret(title: string, secret: string): void {
  modals.open({
    title,
    closeOnClickOutside: false,
    children: (
      <Stack gap="xs">
        <Text size="sm">Copy it now. It is not shown again.</Text>
        <Code style={{ userSelect: "all" }}>{secret}</Code>
      </Stack>
    ),
  });
}
