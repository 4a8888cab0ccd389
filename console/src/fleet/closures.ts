// Closes and opens places. On the map the two ways of an aisle lie on top of each other, so one
// closure is a hold on each.

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import type { MapLayout } from "../map/useMapLayout";
import type { Field } from "../ui/form/field";

type Hold = Schemas["TrafficHold"];

export type Closure = { hold: Hold; holdOnWayBack?: Hold };

export const HOLD_FIELDS: Field[] = [
  { name: "reason", label: "Reason", isRequired: true },
  {
    name: "startTime",
    label: "From",
    kind: "time",
    help: "With none, from now.",
  },
  {
    name: "endTime",
    label: "Until",
    kind: "time",
    help: "With none, until somebody opens it.",
  },
];

export async function closePlace(
  layout: MapLayout,
  hold: Schemas["NewHold"],
): Promise<void> {
  const body = { ...hold, mapVersionId: layout.mapVersionId! };
  await call("post", "/traffic/holds", { body });

  const pathId = wayBackOf(layout, hold.pathId);
  if (pathId) {
    await call("post", "/traffic/holds", { body: { ...body, pathId } });
  }
}

export async function openPlace({
  hold,
  holdOnWayBack,
}: Closure): Promise<void> {
  await release(hold);
  if (holdOnWayBack) {
    await release(holdOnWayBack);
  }
}

export function closuresOf(layout: MapLayout, holds: Hold[]): Closure[] {
  const closures: Closure[] = [];
  for (const hold of holds) {
    const wayBack = wayBackOf(layout, hold.pathId);
    const otherHalf = closures.find(
      (closure) =>
        wayBack !== undefined &&
        closure.hold.pathId === wayBack &&
        closure.hold.reason === hold.reason &&
        !closure.holdOnWayBack,
    );
    if (otherHalf) {
      otherHalf.holdOnWayBack = hold;
    } else {
      closures.push({ hold });
    }
  }
  return closures;
}

async function release({ holdId }: Hold): Promise<void> {
  await call("delete", "/traffic/holds/{id}", { params: { id: holdId } });
}

function wayBackOf(
  { paths }: MapLayout,
  pathId?: string | null,
): string | undefined {
  const path = paths.find((candidate) => candidate.pathId === pathId);
  const wayBack = paths.find(
    (other) =>
      other.fromNodeId === path?.toNodeId && other.toNodeId === path.fromNodeId,
  );
  return wayBack?.pathId;
}
