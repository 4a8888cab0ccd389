// What can be done with a map version as a whole: export, copy, publish and activate it.
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { call, download } from "../../api/client";
import type { Schemas } from "../../api/types";
import { CommandButton } from "../../ui/CommandButton";

type VersionButtonsProps = {
  map: Schemas["MapVersion"];
  onPublished: (warnings: Schemas["Fault"][]) => void;
};

export function VersionButtons({
  map,
  onPublished,
}: VersionButtonsProps): ReactNode {
  const [, navigate] = useLocation();
  const params = { id: map.mapVersionId };
  const isDraft = map.status === "DRAFT";

  function exportMap(): Promise<void> {
    return download("/maps/{id}/export", params, `${map.name}.lif.json`);
  }

  async function editCopy(): Promise<void> {
    const copy = await call("post", "/maps/{id}/clone", { params });
    navigate(`/maps/${copy.mapVersionId}`);
  }

  async function publish(): Promise<void> {
    const published = await call("post", "/maps/{id}/publish", { params });
    onPublished(published.warnings);
  }

  async function activate(): Promise<void> {
    await call("post", "/maps/{id}/activate", { params });
  }

  return (
    <>
      <CommandButton command={exportMap}>Export</CommandButton>
      <CommandButton requiredRole="Planner" command={editCopy}>
        Edit a copy
      </CommandButton>
      {isDraft && (
        <CommandButton primary requiredRole="Planner" command={publish}>
          Publish
        </CommandButton>
      )}
      {!isDraft && !map.isActive && (
        <CommandButton primary requiredRole="Planner" command={activate}>
          Activate
        </CommandButton>
      )}
    </>
  );
}
