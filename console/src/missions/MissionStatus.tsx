// How a mission stands. It can have a published version and a draft at once.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { Status } from "../ui/Status";

export function MissionStatus({
  mission,
}: {
  mission: Schemas["Mission"];
}): ReactNode {
  if (mission.archivedAt) {
    return <Status state="ARCHIVED" />;
  }
  return (
    <Group gap={4} wrap="nowrap">
      {mission.publishedVersion && (
        <Status state={`PUBLISHED v${mission.publishedVersion}`} tone="good" />
      )}
      {mission.draftVersion && (
        <Status state={`DRAFT v${mission.draftVersion}`} />
      )}
    </Group>
  );
}
