// Why a task took as long as it did.

import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import {
  NO_VALUE,
  formatDuration,
  inWords,
  secondsBetween,
} from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { toneOf } from "../ui/Status";
import { type Column, statusColumn, timeColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { PlaceName } from "./TaskTitle";

type Phase = Schemas["TaskPhase"];

export function TaskTimeline({ task }: { task: Schemas["Task"] }): ReactNode {
  const query = useResource("/tasks/{id}/timeline", { id: task.taskId });
  const columns: Column<Phase>[] = [
    timeColumn("From", (phase) => phase.from),
    statusColumn("Phase", (phase) => phase.kind),
    {
      header: "For",
      value: secondsOf,
      cell: (phase) => formatDuration(secondsOf(phase)),
    },
    {
      header: "Reason",
      value: (phase) => phase.reason && inWords(phase.reason),
    },
    { header: "Waited for", value: (phase) => phase.blockedBy?.join(", ") },
    {
      header: "At",
      cell: (phase) =>
        phase.nodeId ? (
          <PlaceName mapVersionId={task.mapVersionId} id={phase.nodeId} />
        ) : (
          NO_VALUE
        ),
    },
  ];

  return (
    <Section title="Timeline">
      <Loaded query={query}>
        {({ phases }) => (
          <>
            <div className="phases" aria-hidden>
              {phases.map((phase) => (
                <span
                  key={phase.from}
                  data-tone={toneOf(phase.kind)}
                  title={inWords(phase.kind)}
                  style={{ flexGrow: 1000 * secondsOf(phase) }}
                />
              ))}
            </div>
            <DataTable
              name="phases"
              rows={phases}
              columns={columns}
              idOf={(phase) => phase.from}
              emptyText=""
            />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function secondsOf(phase: Phase): number {
  return secondsBetween(phase.from, phase.to);
}
