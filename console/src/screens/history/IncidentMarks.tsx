// A strip above the timeline's slider, with a mark at each alarm and each failed task.
import type { ReactNode } from "react";
import { useAllItems } from "../../api/queries";
import { type Period, percentThrough, periodParams } from "./period";

const MAX_MARKS_OF_A_KIND = 1000;

type Mark = {
  timestamp: string;
  /** The CSS class that colours it. */
  tone: "warn" | "bad";
  code: string;
};

type IncidentMarksProps = { period: Period };

export function IncidentMarks({ period }: IncidentMarksProps): ReactNode {
  const marks = useMarks(period);

  function renderMark(mark: Mark, index: number): ReactNode {
    const x = percentThrough(period, Date.parse(mark.timestamp));
    return (
      <path key={index} className={mark.tone} d={`M${x} 0v1`}>
        <title>{mark.code}</title>
      </path>
    );
  }

  return (
    <svg
      className="marks"
      viewBox="0 0 100 1"
      preserveAspectRatio="none"
      role="img"
      aria-label="Alarms and failures"
    >
      {marks.map(renderMark)}
    </svg>
  );
}

function useMarks(period: Period): Mark[] {
  const alarmParams = periodParams(period);
  const failureParams = { status: "FAILED", ...periodParams(period) };
  const alarms =
    useAllItems("/fleet/alarms", alarmParams, MAX_MARKS_OF_A_KIND).data ?? [];
  const failedTasks =
    useAllItems("/tasks", failureParams, MAX_MARKS_OF_A_KIND).data ?? [];

  const marks: Mark[] = [];
  for (const alarm of alarms) {
    marks.push({ timestamp: alarm.timestamp, tone: "warn", code: alarm.code });
  }
  for (const task of failedTasks) {
    // A task that has failed always has both.
    marks.push({
      timestamp: task.finishedAt!,
      tone: "bad",
      code: task.errorCode!,
    });
  }
  return marks;
}
