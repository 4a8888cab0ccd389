// Every robot, on whatever map, with a link that selects it.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { formatNumber } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const COLUMNS: Column<Schemas["Robot"]>[] = [
  {
    header: "Robot",
    cell: (robot) => <Link href={`/fleet/${robot.robotId}`}>{robot.name}</Link>,
  },
  { header: "State", cell: (robot) => <Badge>{robot.state}</Badge> },
  { header: "Mode", cell: (robot) => robot.mode },
  { header: "Battery", cell: (robot) => formatNumber(robot.battery, 0, "%") },
  {
    header: "Load",
    cell: (robot) => robot.load && <LoadOf robot={robot} load={robot.load} />,
  },
];

type LoadOfProps = { robot: Schemas["Robot"]; load: Schemas["RobotLoad"] };

function LoadOf({ robot, load }: LoadOfProps): ReactNode {
  async function takeOff(): Promise<void> {
    await call("delete", "/robots/{id}/load", {
      params: { id: robot.robotId },
    });
  }

  if (robot.activity !== "IDLE") {
    return load.loadId ?? "Loaded";
  }
  return (
    <CommandButton requiredRole="Operator" command={takeOff}>
      {load.loadId ?? "Load"} is off
    </CommandButton>
  );
}

type RobotListCardProps = { robotsQuery: UseQueryResult<Schemas["Robot"][]> };

export function RobotListCard({ robotsQuery }: RobotListCardProps): ReactNode {
  return (
    <Card title="Robots">
      <Loaded query={robotsQuery}>
        {(robots) => (
          <Table
            rows={robots}
            columns={COLUMNS}
            emptyText="No robot has connected yet."
          />
        )}
      </Loaded>
    </Card>
  );
}
