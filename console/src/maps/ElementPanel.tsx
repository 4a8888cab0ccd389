// The selected element: its properties, and what can be done with it.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import type { MapElement } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import { useMissionOptions } from "../missions/useMissionOptions";
import { useRobotOptions } from "../robots/useRobotOptions";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import { type Field, inputFor } from "../ui/form/field";
import { inWords } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import { navigate } from "../ui/url";
import { fieldsOf } from "./elementFields";
import { PointUsage } from "./PointUsage";
import { type MapEdits, bodyOf } from "./useMapEdits";

const PLAN_FIELDS: Field[] = [
  { name: "file", label: "A PNG or a JPEG", kind: "file", isRequired: true },
  {
    name: "metersPerPixel",
    label: "Metres per pixel",
    kind: "number",
    isRequired: true,
  },
  { name: "originX", label: "X of its top left corner (m)", kind: "number" },
  { name: "originY", label: "Y of its top left corner (m)", kind: "number" },
];

type Plan = {
  file: File;
  metersPerPixel: number;
  originX?: number;
  originY?: number;
};
type ElementPanelProps = {
  element: MapElement;
  layout: MapLayout;
  edits: MapEdits;
  isEditable: boolean;
};

export function ElementPanel({
  element,
  layout,
  edits,
  isEditable,
}: ElementPanelProps): ReactNode {
  const fields = fieldsOf(element.kind, layout, useMissionOptions());
  const params = { id: layout.mapVersionId, elementId: element.id };

  async function uploadPlan({ file, ...placement }: Plan): Promise<void> {
    await call("put", "/maps/{id}/levels/{elementId}/image", {
      params: { ...params, ...placement },
      body: file,
    });
  }

  return (
    <Section title={`${inWords(element.kind)} ${element.name}`}>
      <Facts
        facts={Object.fromEntries(
          fields.map((field) => [field.label, shownValue(field, element)]),
        )}
      />
      <Group gap={6}>
        {isEditable && (
          <>
            <FormButton<Record<string, unknown>>
              label="Edit"
              submitLabel="Save"
              isPrimary
              fields={fields}
              initial={bodyOf(element)}
              keepsOtherValues
              onSubmit={(body) =>
                edits.replace(element, withLineThatFits(element, body))
              }
            />
            <CommandButton
              label="Delete"
              done="It is deleted. Undo brings it back"
              command={() => edits.remove(element)}
            />
            {element.kind === "level" && (
              <FormButton
                label="Set the floor plan"
                done="Saved"
                fields={PLAN_FIELDS}
                onSubmit={uploadPlan}
              />
            )}
          </>
        )}
        {(element.kind === "node" || element.kind === "path") && (
          <MaintenanceButton
            kind={element.kind}
            params={params}
            isClosed={Boolean(element.view.isMaintenance)}
          />
        )}
        {element.kind === "point" && <ReteachButton params={params} />}
      </Group>
      {element.kind === "point" && <PointUsage params={params} />}
    </Section>
  );
}

function shownValue(field: Field, element: MapElement): string | undefined {
  const input = inputFor(field, element.view);
  if (typeof input === "boolean") {
    return input ? "Yes" : "No";
  }
  const texts = [input].flat() as string[];
  const labels = texts.map(
    (text) => field.options?.find(({ value }) => value === text)?.label ?? text,
  );
  return field.kind === "json" || field.name === "name"
    ? undefined
    : labels.join(", ") || undefined;
}

/** A path that gets other ends loses its drawn shape and its length. */
function withLineThatFits(
  element: MapElement,
  body: Record<string, unknown>,
): Record<string, unknown> {
  const hasNewEnds =
    element.kind === "path" &&
    (body.fromNodeId !== element.view.fromNodeId ||
      body.toNodeId !== element.view.toNodeId);
  return hasNewEnds
    ? { ...body, points: undefined, lengthMeters: undefined }
    : body;
}

type ElementParams = { id?: string; elementId: string };
type MaintenanceButtonProps = {
  kind: "node" | "path";
  params: ElementParams;
  isClosed: boolean;
};

function MaintenanceButton({
  kind,
  params,
  isClosed,
}: MaintenanceButtonProps): ReactNode {
  return (
    <CommandButton
      label={isClosed ? "End maintenance" : "Close for maintenance"}
      role="Planner"
      question={isClosed && "Robots will drive there again."}
      done={isClosed ? "It is open" : "It is closed"}
      command={() =>
        call("put", `/maps/{id}/${kind}s/{elementId}/maintenance`, {
          params,
          body: { isMaintenance: !isClosed },
        })
      }
    />
  );
}

function ReteachButton({ params }: { params: ElementParams }): ReactNode {
  async function reteach(body: Schemas["ReteachRequest"]): Promise<void> {
    const point = await call("post", "/maps/{id}/points/{elementId}/reteach", {
      params,
      body,
    });
    navigate(`/maps/${point.mapVersionId}?selected=${point.pointId}`);
  }

  const fields = [
    {
      name: "robotId",
      label: "Robot",
      isRequired: true,
      options: useRobotOptions(),
    },
  ];
  return (
    <FormButton
      label="Teach again"
      role="Planner"
      done="The point has moved"
      explanation="The point takes the pose at which this robot stands."
      fields={fields}
      onSubmit={reteach}
    />
  );
}
