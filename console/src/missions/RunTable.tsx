// The runs of one mission or of all, newest first.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { formatProgress } from "../ui/format";
import { Link, Section } from "../ui/layout";
import { Picker, optionsInWords } from "../ui/Picker";
import {
  type Column,
  robotColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";
import { MissionName } from "./MissionName";

type Run = Schemas["Execution"];

export function stateOfRun(run: Run): string {
  if (run.status !== "RUNNING") {
    return run.status;
  }
  if (run.paused) {
    return "PAUSED";
  }
  return run.waitingReason ? "WAITING" : "RUNNING";
}

const COLUMNS: Column<Run>[] = [
  {
    header: "Run",
    cell: (run) => (
      <Link to={`/missions/runs/${run.executionId}`}>
        <MissionName id={run.missionId} /> v{run.version}
      </Link>
    ),
  },
  statusColumn("Status", stateOfRun),
  robotColumn(),
  {
    header: "Progress",
    value: (run) => run.progress,
    cell: (run) => formatProgress(run.progress),
  },
  timeColumn("Requested", (run) => run.requestedAt),
  {
    header: "Why",
    value: (run) => run.errorMessage ?? run.waitingReason?.message,
  },
];

export function RunTable({ missionId }: { missionId?: string }): ReactNode {
  const [status] = useUrlState("status");
  const filters = (
    <Picker
      label="Status"
      name="status"
      anyLabel="Any status"
      options={optionsInWords([
        "queued",
        "running",
        "done",
        "failed",
        "canceled",
      ])}
    />
  );
  return (
    <Section title="Runs">
      <ListTable
        name="runs"
        path="/executions"
        params={{ missionId, status, order: "desc" }}
        columns={COLUMNS}
        idOf={(run) => run.executionId}
        emptyText="There are no such runs."
        filters={filters}
      />
    </Section>
  );
}
