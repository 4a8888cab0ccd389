// Every mission, and the form that creates an empty one.
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../../api/client";
import { useAllItems } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const COLUMNS: Column<Schemas["Mission"]>[] = [
  {
    header: "Name",
    cell: (mission) => (
      <Link href={`/missions/${mission.missionId}`}>{mission.name}</Link>
    ),
  },
  { header: "Status", cell: (mission) => <Badge>{mission.status}</Badge> },
  { header: "Version", cell: (mission) => mission.version },
  { header: "Steps", cell: (mission) => mission.steps.length },
  { header: "Changed", cell: (mission) => formatTime(mission.updatedAt) },
];

export function MissionListCard(): ReactNode {
  const missionsQuery = useAllItems("/missions");

  return (
    <Card title="Missions" toolbar={<NewMissionForm />}>
      <Loaded query={missionsQuery}>
        {(missions) => (
          <Table
            rows={missions}
            columns={COLUMNS}
            emptyText="No missions yet. Teach one, or create it here."
          />
        )}
      </Loaded>
    </Card>
  );
}

function NewMissionForm(): ReactNode {
  const [, navigate] = useLocation();

  async function createMission({ name }: FormValues): Promise<void> {
    const mission = await call("post", "/missions", { body: { name } });
    navigate(`/missions/${mission.missionId}`);
  }

  return (
    <Form requiredRole="Operator" submitLabel="Create" onSubmit={createMission}>
      <Field label="New mission" name="name" />
    </Form>
  );
}
