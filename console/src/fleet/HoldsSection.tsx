// What is closed on a map, and where robots have no way.

import { type ReactNode, useMemo } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { elementOptions, elementsOf } from "../map/elements";
import type { MapLayout } from "../map/useMapLayout";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { Section } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { type Column, actionsColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { placeOfHold } from "./traffic";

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

/** On the map, the two ways of an aisle lie on top of each other, so both are closed. */
export async function placeHold(
  layout: MapLayout,
  hold: Schemas["NewHold"],
): Promise<void> {
  const body = { ...hold, mapVersionId: layout.mapVersionId! };
  await call("post", "/traffic/holds", { body });

  const path = layout.paths.find(({ pathId }) => pathId === hold.pathId);
  const wayBack = layout.paths.find(
    (other) =>
      other.fromNodeId === path?.toNodeId && other.toNodeId === path.fromNodeId,
  );
  if (wayBack) {
    await call("post", "/traffic/holds", {
      body: { ...body, pathId: wayBack.pathId },
    });
  }
}

type HoldsSectionProps = {
  layout: MapLayout;
  traffic?: Schemas["TrafficOverview"];
};

export function HoldsSection({
  layout,
  traffic,
}: HoldsSectionProps): ReactNode {
  const fields: Field[] = useMemo(
    () => [
      {
        name: "nodeId",
        label: "Node",
        options: elementOptions(layout, "node"),
      },
      {
        name: "pathId",
        label: "Or path",
        options: elementOptions(layout, "path"),
      },
      {
        name: "zoneId",
        label: "Or zone",
        options: elementOptions(layout, "zone"),
      },
      ...HOLD_FIELDS,
    ],
    [layout],
  );
  const columns: Column<Schemas["TrafficHold"]>[] = [
    {
      header: "Place",
      value: (hold) => elementsOf(layout).get(placeOfHold(hold))?.name,
    },
    { header: "Reason", value: (hold) => hold.reason },
    actionsColumn((hold) => (
      <CommandButton
        label="Open"
        role="Operator"
        question={`It was closed for "${hold.reason}". Robots will drive there again.`}
        done="It is open"
        command={() =>
          call("delete", "/traffic/holds/{id}", { params: { id: hold.holdId } })
        }
      />
    )),
  ];

  return (
    <Section
      title="Closures"
      actions={
        <FormButton<Schemas["NewHold"]>
          label="Close a place"
          role="Operator"
          done="It is closed"
          fields={fields}
          onSubmit={(hold) => placeHold(layout, hold)}
        />
      }
    >
      {traffic?.incidents.map((incident) => (
        <Notice key={incident.incidentId} tone="warn">
          {incident.robotId} has no way from {incident.nodeName}
          {incident.blockedBy.length > 0 &&
            `, because of ${incident.blockedBy.join(", ")}`}
          .
        </Notice>
      ))}
      <DataTable
        name="closures"
        rows={traffic?.holds ?? []}
        columns={columns}
        idOf={(hold) => hold.holdId}
        emptyText="Nothing is closed. Click an aisle to close it."
      />
    </Section>
  );
}
