// The routes that a task's robot was given.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { FoldedSection } from "../ui/FoldedSection";
import { formatDuration, formatNumber } from "../ui/format";
import { type Column, linkColumn, timeColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { pathWith } from "../ui/url";

const COLUMNS: Column<Schemas["Route"]>[] = [
  timeColumn("Planned", (route) => route.estimatedStartTime),
  {
    header: "Length",
    value: (route) => route.lengthMeters,
    cell: (route) => formatNumber(route.lengthMeters, 1, " m"),
  },
  {
    header: "Takes",
    value: (route) => route.etaSecondsTotal,
    cell: (route) => formatDuration(route.etaSecondsTotal),
  },
  linkColumn(
    "Map",
    () => "On the floor",
    (route) =>
      pathWith("/fleet", { map: route.mapVersionId, route: route.routeId }),
  ),
];

export function TaskRoutes({ taskId }: { taskId: string }): ReactNode {
  return (
    <FoldedSection title="Routes">
      <ListTable
        name="routes"
        path="/routes"
        params={{ taskId }}
        columns={COLUMNS}
        idOf={(route) => route.routeId}
        emptyText="It has had no route."
      />
    </FoldedSection>
  );
}
