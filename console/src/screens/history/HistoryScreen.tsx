// The History screen: a timeline over one execution with its trace, or over a period that the user
// chooses.
import { type ReactNode, useState } from "react";
import { useResource } from "../../api/queries";
import { ExecutionListCard } from "./ExecutionListCard";
import { periodEndingAt, periodOfExecution } from "./period";
import { PeriodCard } from "./PeriodCard";
import { Timeline } from "./Timeline";
import { TraceCard } from "./TraceCard";

const DEFAULT_MINUTES = 10;

type HistoryScreenProps = { id?: string };

export function HistoryScreen({
  id: executionId,
}: HistoryScreenProps): ReactNode {
  // "Now" stays at the moment that the screen was opened, so that the timeline stands still.
  const [openedAtMs] = useState(Date.now);
  const [minutes, setMinutes] = useState(DEFAULT_MINUTES);
  const [until, setUntil] = useState("");
  const execution = useResource(
    "/executions/{id}",
    executionId ? { id: executionId } : null,
  ).data;

  const chosenEndMs = until ? Date.parse(until) : openedAtMs;
  const period = execution
    ? periodOfExecution(execution, openedAtMs)
    : periodEndingAt(chosenEndMs, minutes);
  // A new period starts the timeline afresh.
  const timelineKey = `${period.fromMs} ${period.toMs}`;

  return (
    <>
      <Timeline
        key={timelineKey}
        period={period}
        executionRobotId={execution?.robotId}
      />
      <div>
        {executionId ? (
          <TraceCard executionId={executionId} />
        ) : (
          <PeriodCard
            minutes={minutes}
            until={until}
            onMinutesChange={setMinutes}
            onUntilChange={setUntil}
          />
        )}
        <ExecutionListCard />
      </div>
    </>
  );
}
