// Closes a node or a path for maintenance, or reopens it.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import { CommandButton } from "../../ui/CommandButton";

type MaintenanceButtonProps = {
  mapVersionId: string;
  collection: "nodes" | "paths";
  elementId: string;
  isClosed: boolean | undefined;
};

export function MaintenanceButton({
  mapVersionId,
  collection,
  elementId,
  isClosed,
}: MaintenanceButtonProps): ReactNode {
  async function toggleMaintenance(): Promise<void> {
    await call("put", `/maps/{id}/${collection}/{elementId}/maintenance`, {
      params: { id: mapVersionId, elementId },
      body: { isMaintenance: !isClosed },
    });
  }

  return (
    <CommandButton requiredRole="Planner" command={toggleMaintenance}>
      {isClosed ? "Reopen" : "Close for maintenance"}
    </CommandButton>
  );
}
