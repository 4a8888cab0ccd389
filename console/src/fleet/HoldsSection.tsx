// What is closed on a map, and where robots have no way.

import { type ReactNode, useMemo } from "react";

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
import {
  type Closure,
  HOLD_FIELDS,
  closePlace,
  closuresOf,
  openPlace,
} from "./closures";
import { placeOfHold } from "./traffic";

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
  const closures = useMemo(
    () => closuresOf(layout, traffic?.holds ?? []),
    [layout, traffic?.holds],
  );

  function placeOf({ hold, holdOnWayBack }: Closure): string | undefined {
    const name = elementsOf(layout).get(placeOfHold(hold))?.name;
    return holdOnWayBack ? `${name}, and back` : name;
  }

  const columns: Column<Closure>[] = [
    { header: "Place", value: placeOf },
    { header: "Reason", value: ({ hold }) => hold.reason },
    actionsColumn((closure) => (
      <CommandButton
        label="Open"
        role="Operator"
        question={`It was closed for "${closure.hold.reason}". Robots will drive there again.`}
        done="It is open"
        command={() => openPlace(closure)}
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
          onSubmit={(hold) => closePlace(layout, hold)}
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
        rows={closures}
        columns={columns}
        idOf={({ hold }) => hold.holdId}
        emptyText="Nothing is closed. Click an aisle to close it."
      />
    </Section>
  );
}
