// Says that somebody has seen an alert.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";

export function AcknowledgeButton({
  alert,
}: {
  alert: Schemas["Alert"];
}): ReactNode {
  if (alert.acknowledgedAt || alert.resolvedAt) {
    return null;
  }
  const params = { id: alert.alertId };
  return (
    <CommandButton
      label="Acknowledge"
      role="Operator"
      command={() => call("post", "/alerts/{id}/acknowledge", { params })}
    />
  );
}
