// Each time that a robot had no way to its goal.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { pathToPeriod } from "../history/period";
import { Section } from "../ui/layout";
import {
  type Column,
  linkColumn,
  robotColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

const COLUMNS: Column<Schemas["TrafficIncident"]>[] = [
  timeColumn("Since", (incident) => incident.raisedAt),
  robotColumn(),
  { header: "At", value: (incident) => incident.nodeName },
  {
    header: "In its way",
    value: (incident) => incident.blockedBy.join(", ") || "No robot",
  },
  timeColumn("Resolved", (incident) => incident.resolvedAt),
  linkColumn(
    "History",
    () => "Replay",
    (incident) =>
      pathToPeriod(incident.raisedAt, incident.resolvedAt, incident),
  ),
];

export function Incidents(): ReactNode {
  return (
    <Section title="Robots that had no way">
      <ListTable
        name="incidents"
        path="/traffic/incidents"
        params={{ order: "desc" }}
        columns={COLUMNS}
        idOf={(incident) => incident.incidentId}
        emptyText="Every robot has found its way."
      />
    </Section>
  );
}
