// One robot: its state, readings, commands, motion limits and latest alarms.
import type { ReactNode } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { ActuatorCommands } from "../../robot/ActuatorCommands";
import { RobotReadings } from "../../robot/RobotReadings";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";
import { MotionLimitsForm } from "./MotionLimitsForm";
import { RobotStatus } from "./RobotStatus";

const SHOWN_ALARMS = 5;

const ALARM_COLUMNS: Column<Schemas["RobotAlarm"]>[] = [
  { header: "Time", cell: (alarm) => formatTime(alarm.timestamp) },
  { header: "Severity", cell: (alarm) => <Badge>{alarm.severity}</Badge> },
  { header: "Alarm", cell: (alarm) => alarm.message ?? alarm.code },
];

type RobotCardProps = { robotId: string };

export function RobotCard({ robotId }: RobotCardProps): ReactNode {
  const stateQuery = useResource("/robots/{id}/state", { id: robotId });
  const configQuery = useResource("/robots/{id}/config", { id: robotId });
  const alarmsQuery = useResource("/robots/{id}/alarms", {
    id: robotId,
    order: "desc",
    limit: SHOWN_ALARMS,
  });
  const robot = useResource("/robots/{id}", { id: robotId }).data;

  return (
    <Card
      title={robot?.name ?? robotId}
      toolbar={robot && <Badge>{robot.state}</Badge>}
    >
      {robot?.connected === false && (
        <p className="banner warn">
          Offline. This is how it was at {formatTime(robot.lastActive)}.
        </p>
      )}
      <Loaded query={stateQuery}>
        {(state) => <RobotStatus robotId={robotId} state={state} />}
      </Loaded>
      <RobotReadings robotId={robotId} />
      <ActuatorCommands robotId={robotId} />
      <Loaded query={configQuery}>
        {(config) => <MotionLimitsForm robotId={robotId} config={config} />}
      </Loaded>
      <Loaded query={alarmsQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={ALARM_COLUMNS}
            emptyText="No alarms."
          />
        )}
      </Loaded>
    </Card>
  );
}
