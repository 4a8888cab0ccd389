// The counts of robots, tasks and alarms over the whole fleet.
import type { ReactNode } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Loaded } from "../../ui/Loaded";
import { ValueList } from "../../ui/ValueList";

export function FleetSummary(): ReactNode {
  const summaryQuery = useResource("/fleet/summary");

  return (
    <Loaded query={summaryQuery}>
      {(summary) => <ValueList valuesByLabel={countsByLabel(summary)} />}
    </Loaded>
  );
}

function countsByLabel(
  summary: Schemas["FleetSummary"],
): Record<string, ReactNode> {
  const countsBySeverity = Object.values(summary.incidentCountBySeverity);
  const alarmCount = countsBySeverity.reduce((sum, count) => sum + count, 0);

  return {
    Online: `${summary.onlineCount} of ${summary.robotCount}`,
    Working: summary.activeTaskCount,
    Queued: summary.queuedTaskCount,
    "Alarms in 24 h": alarmCount,
  };
}
