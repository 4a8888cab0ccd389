// Asks for the quickest way to a place, and shows it on the map. No robot moves.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { type MapElement, elementOptions, elementsOf } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import { useRobotOptions } from "../robots/useRobotOptions";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { setUrlState } from "../ui/url";

type Question = { startId: string; robotId?: string };
type FindWayButtonProps = { goal: MapElement; layout: MapLayout };

export function FindWayButton({ goal, layout }: FindWayButtonProps): ReactNode {
  const fields: Field[] = [
    {
      name: "startId",
      label: "From",
      isRequired: true,
      options: [
        ...elementOptions(layout, "point"),
        ...elementOptions(layout, "node"),
      ],
    },
    {
      name: "robotId",
      label: "For the robot",
      options: useRobotOptions(),
      help: "Its size, type and speed then count.",
    },
  ];

  async function findWay({ startId, robotId }: Question): Promise<void> {
    const route = await call("post", "/routes/plan", {
      body: {
        mapVersionId: layout.mapVersionId!,
        start: routeEndAt(elementsOf(layout).get(startId)!),
        goal: routeEndAt(goal),
        robotId,
      },
    });
    setUrlState({ route: route.routeId });
  }

  return (
    <FormButton
      label="Find the way here"
      submitLabel="Show it"
      explanation="This shows the quickest way on an empty floor. No robot moves."
      fields={fields}
      onSubmit={findWay}
    />
  );
}

function routeEndAt({ kind, id }: MapElement): Schemas["RouteEnd"] {
  return kind === "point" ? { pointId: id } : { nodeId: id };
}
