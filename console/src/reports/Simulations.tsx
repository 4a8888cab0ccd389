// Simulations, whose robots can be watched on the floor.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { mapOptions, usePublishedMaps } from "../map/useMaps";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { formatDuration } from "../ui/format";
import { Link, Section } from "../ui/layout";
import { Status } from "../ui/Status";
import { type Column, actionsColumn, timeColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { pathWith } from "../ui/url";

type Simulation = Schemas["SimSession"];

const CONFIG_FIELDS: Field[] = [
  { name: "config/robots", label: "Robots", kind: "number" },
  { name: "config/tasks", label: "Tasks", kind: "number" },
  { name: "speedMultiplier", label: "Times real time", kind: "number" },
  { name: "config/seed", label: "Seed", kind: "number" },
  {
    name: "config/faults",
    label: "Faults",
    kind: "json",
    help: 'Such as [{"robot": 1, "fault": "estop"}].',
  },
];

const COLUMNS: Column<Simulation>[] = [
  timeColumn("Created", (simulation) => simulation.createdAt),
  {
    header: "Status",
    value: ({ status }) => status,
    cell: ({ status, report }) =>
      report.tasksFailed > 0 ? (
        <Status state={`${status} with failures`} tone="bad" />
      ) : (
        <Status state={status} />
      ),
  },
  { header: "Robots", value: (simulation) => simulation.robotIds.length },
  { header: "Lasted", cell: ({ report }) => formatDuration(report.seconds) },
  { header: "Completed", value: ({ report }) => report.tasksCompleted },
  { header: "Failed", value: ({ report }) => report.tasksFailed },
  { header: "An hour", value: ({ report }) => Math.round(report.tasksPerHour) },
  actionsColumn((simulation) => <SimulationButtons simulation={simulation} />),
];

export function Simulations(): ReactNode {
  const fields = [
    {
      name: "mapVersionId",
      label: "Map",
      isRequired: true,
      options: mapOptions(usePublishedMaps()),
    },
    ...CONFIG_FIELDS,
  ];
  return (
    <Section
      title="Simulations"
      actions={
        <FormButton
          label="New simulation"
          submitLabel="Start"
          role="Planner"
          isPrimary
          fields={fields}
          onSubmit={simulate}
        />
      }
    >
      <ListTable
        name="simulations"
        path="/sim/sessions"
        params={{ order: "desc" }}
        columns={COLUMNS}
        idOf={(simulation) => simulation.simSessionId}
        emptyText="A simulation drives robots that you can watch. For figures, make a study."
      />
    </Section>
  );
}

async function simulate(body: Schemas["NewSim"]): Promise<void> {
  const simulation = await call("post", "/sim/sessions", { body });
  await call("post", "/sim/sessions/{id}/start", {
    params: { id: simulation.simSessionId },
  });
}

function SimulationButtons({
  simulation: { simSessionId, mapVersionId, status },
}: {
  simulation: Simulation;
}): ReactNode {
  const send = (action: "start" | "pause" | "stop"): Promise<unknown> =>
    call("post", `/sim/sessions/{id}/${action}`, {
      params: { id: simSessionId },
    });
  if (status === "STOPPED" || status === "COMPLETED") {
    return null;
  }
  return (
    <>
      <Link
        to={pathWith("/fleet", { map: mapVersionId, simulation: simSessionId })}
      >
        Watch
      </Link>
      <CommandButton
        label={status === "RUNNING" ? "Pause" : "Start"}
        role="Planner"
        command={() => send(status === "RUNNING" ? "pause" : "start")}
      />
      <CommandButton
        label="Stop"
        role="Planner"
        question="It can't be started again."
        command={() => send("stop")}
      />
    </>
  );
}
