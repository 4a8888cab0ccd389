// The fleet in short. A name selects its robot on the map.

import { type ReactNode, memo, useDeferredValue } from "react";

import type { Schemas } from "../api/types";
import { BATTERY_COLUMN } from "../robots/columns";
import { Section } from "../ui/layout";
import { type Column, statusColumn, pickColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { setUrlState } from "../ui/url";

type Robot = Schemas["Robot"];

const COLUMNS: Column<Robot>[] = [
  pickColumn("Robot", (robot) => robot.robotId, show),
  statusColumn("Activity", (robot) => robot.activity),
  BATTERY_COLUMN,
];

/** It is rendered in the gaps between the map's frames, which it would otherwise hold up. */
export function RobotList({ robots }: { robots: Robot[] }): ReactNode {
  return <MemoizedRobotTable robots={useDeferredValue(robots)} />;
}

const MemoizedRobotTable = memo(RobotTable);

function RobotTable({ robots }: { robots: Robot[] }): ReactNode {
  return (
    <Section title="Robots">
      <DataTable
        name="robots"
        rows={robots}
        sortedBy="Robot"
        columns={COLUMNS}
        idOf={(robot) => robot.robotId}
        emptyText="No robot has connected yet."
      />
    </Section>
  );
}

function show(robot: Robot): void {
  setUrlState({
    selected: robot.robotId,
    map: robot.mapVersionId ?? "none",
    level: robot.level,
  });
}
