// Starts simulations on a published map, and lists their results.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { formatNumber } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

type Simulation = Schemas["SimSession"];

const POLL_INTERVAL_MS = 2000;
const SHOWN_CONGESTED_PLACES = 3;

const COLUMNS: Column<Simulation>[] = [
  { header: "Status", cell: ({ status }) => <Badge>{status}</Badge> },
  {
    header: "Done",
    cell: ({ report, config }) => `${report.tasksCompleted} of ${config.tasks}`,
  },
  {
    header: "Per hour",
    cell: ({ report }) => formatNumber(report.tasksPerHour),
  },
  {
    header: "Waiting",
    cell: ({ report }) => formatNumber(report.waitingSeconds, 0, " s"),
  },
  { header: "Congested", cell: mostCongestedNames },
  {
    header: "",
    cell: ({ status, simSessionId }) =>
      status === "RUNNING" && <StopButton simSessionId={simSessionId} />,
  },
];

type SimulationsCardProps = { mapVersionId: string };

export function SimulationsCard({
  mapVersionId,
}: SimulationsCardProps): ReactNode {
  const simulationsQuery = useResource(
    "/sim/sessions",
    { mapVersionId, order: "desc" },
    { pollIntervalMs: POLL_INTERVAL_MS },
  );

  async function startSimulation({
    robots,
    tasks,
    speed,
  }: FormValues): Promise<void> {
    const config = { robots: Number(robots), tasks: Number(tasks) };
    const simulation = await call("post", "/sim/sessions", {
      body: { mapVersionId, speedMultiplier: Number(speed), config },
    });
    await call("post", "/sim/sessions/{id}/start", {
      params: { id: simulation.simSessionId },
    });
  }

  return (
    <Card title="Simulations">
      <Form
        requiredRole="Planner"
        submitLabel="Simulate"
        onSubmit={startSimulation}
      >
        <Field label="Robots" name="robots" type="number" defaultValue={3} />
        <Field label="Tasks" name="tasks" type="number" defaultValue={20} />
        <Field label="Speed ×" name="speed" type="number" defaultValue={4} />
      </Form>
      <Loaded query={simulationsQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={COLUMNS}
            emptyText="None on this map yet."
          />
        )}
      </Loaded>
    </Card>
  );
}

function mostCongestedNames(simulation: Simulation): string {
  const places = simulation.report.mostCongested.slice(
    0,
    SHOWN_CONGESTED_PLACES,
  );
  return places.map((place) => place.name).join(", ");
}

type StopButtonProps = { simSessionId: string };

function StopButton({ simSessionId }: StopButtonProps): ReactNode {
  async function stop(): Promise<void> {
    await call("post", "/sim/sessions/{id}/stop", {
      params: { id: simSessionId },
    });
  }

  return (
    <CommandButton requiredRole="Planner" command={stop}>
      Stop
    </CommandButton>
  );
}
