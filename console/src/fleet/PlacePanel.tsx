// A place that was clicked on the floor: send a robot there, or close it.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import type { MapElement } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import { useRobotOptions } from "../robots/useRobotOptions";
import { FormButton } from "../ui/command/FormButton";
import { inWords } from "../ui/format";
import { Section } from "../ui/layout";
import { HOLD_FIELDS, closePlace } from "./closures";
import { FindWayButton } from "./FindWayButton";

type PlacePanelProps = { element: MapElement; layout: MapLayout };

export function PlacePanel({ element, layout }: PlacePanelProps): ReactNode {
  const robotOptions = useRobotOptions();
  const isCharger = element.kind === "point" && element.view.type === "CHARGE";
  const isGoal = element.kind === "node" || element.kind === "point";
  const closable = closablePlace(element);

  async function sendRobot({ robotId }: { robotId?: string }): Promise<void> {
    await call("post", "/tasks", {
      body: {
        taskType: isCharger ? "CHARGE" : "GO_TO_POINT",
        robotId,
        mapVersionId: layout.mapVersionId,
        parameters: { pointId: element.id },
      },
    });
  }

  return (
    <Section title={`${inWords(element.kind)} ${element.name}`}>
      <Group gap={6}>
        {isGoal && (
          <FormButton
            label="Send a robot here"
            role="Operator"
            isPrimary
            done="The task is queued"
            fields={[
              {
                name: "robotId",
                label: "Robot",
                options: robotOptions,
                help: "With none, the best free robot goes.",
              },
            ]}
            onSubmit={sendRobot}
          />
        )}
        {isGoal && <FindWayButton goal={element} layout={layout} />}
        {closable && (
          <FormButton<Schemas["NewHold"]>
            label="Close"
            title={`Close ${element.name}`}
            submitLabel="Close it"
            role="Operator"
            done="It is closed"
            fields={HOLD_FIELDS}
            onSubmit={(hold) => closePlace(layout, { ...hold, ...closable })}
          />
        )}
      </Group>
    </Section>
  );
}

/** A point is closed by closing its node. */
function closablePlace(
  element: MapElement,
): Partial<Schemas["NewHold"]> | undefined {
  if (element.kind === "point") {
    return element.view.attachedNodeId
      ? { nodeId: element.view.attachedNodeId }
      : undefined;
  }
  return ["node", "path", "zone"].includes(element.kind)
    ? { [`${element.kind}Id`]: element.id }
    : undefined;
}
