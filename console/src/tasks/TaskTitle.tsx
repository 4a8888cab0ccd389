// What a task is for, with the names of its places or its mission.

import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { MissionName } from "../missions/MissionName";
import { inWords } from "../ui/format";

export function TaskTitle({ task }: { task: Schemas["Task"] }): ReactNode {
  const { parameters, mapVersionId } = task;
  const place = (id?: string | null): ReactNode => (
    <PlaceName mapVersionId={mapVersionId} id={id} />
  );

  switch (task.taskType) {
    case "PICK_DROP":
      return (
        <>
          Carry {place(parameters.fromPointId)} → {place(parameters.toPointId)}
        </>
      );
    case "GO_TO_POINT":
      return (
        <>
          {task.origin ? `${inWords(task.origin)} at` : "Go to"}{" "}
          {place(parameters.pointId)}
        </>
      );
    case "CHARGE":
      return <>Charge at {place(parameters.pointId)}</>;
    case "RUN_MISSION":
      return (
        <>
          Run <MissionName id={task.missionId ?? parameters.missionId} />
        </>
      );
    case "CUSTOM":
      return <>Do {parameters.actionType}</>;
  }
}

type PlaceNameProps = { mapVersionId?: string | null; id?: string | null };

/** A published map's names never change, so each is read once. */
export function PlaceName({ mapVersionId, id }: PlaceNameProps): ReactNode {
  const query = useQuery({
    queryKey: ["place", mapVersionId, id],
    queryFn: () => fetchName({ id: mapVersionId, elementId: id }),
    enabled: Boolean(mapVersionId && id),
    staleTime: "static",
  });
  return query.data ?? "…";
}

async function fetchName(
  params: Record<string, string | null | undefined>,
): Promise<string> {
  const place = await call("get", "/maps/{id}/points/{elementId}", {
    params,
  }).catch(() => call("get", "/maps/{id}/nodes/{elementId}", { params }));
  return place.name || `(${place.x}, ${place.y})`;
}
