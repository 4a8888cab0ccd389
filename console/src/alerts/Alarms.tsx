// The alarms and log lines that robots have sent themselves.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { Section } from "../ui/layout";
import {
  type Column,
  robotColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

const COLUMNS: Column<Schemas["RobotAlarm"]>[] = [
  timeColumn("Time", (alarm) => alarm.timestamp),
  robotColumn(),
  statusColumn("Severity", (alarm) => alarm.severity),
  { header: "Code", value: (alarm) => alarm.code },
  { header: "Message", value: (alarm) => alarm.message },
];

/** With no robot, it has those of the whole fleet. */
export function Alarms({ robotId }: { robotId?: string }): ReactNode {
  return (
    <Section title="Alarms">
      <ListTable
        name="alarms"
        path={robotId ? "/robots/{id}/alarms" : "/fleet/alarms"}
        params={{ id: robotId, order: "desc" }}
        columns={COLUMNS}
        idOf={(alarm) => alarm.position}
        emptyText="No alarm has been reported."
      />
    </Section>
  );
}
