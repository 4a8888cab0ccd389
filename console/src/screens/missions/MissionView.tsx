// One mission: its steps, its recent runs and its versions.
import { type ReactNode, useState } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Loaded } from "../../ui/Loaded";
import { DryRunResult } from "./DryRunResult";
import { ExecutionTable } from "./ExecutionTable";
import { RunControls } from "./RunControls";
import { StepEditor } from "./StepEditor";
import { VersionsCard } from "./VersionsCard";

const SHOWN_EXECUTIONS = 10;

type MissionViewProps = { mission: Schemas["Mission"] };

export function MissionView({ mission }: MissionViewProps): ReactNode {
  const { missionId } = mission;
  const executionsQuery = useResource("/executions", {
    missionId,
    order: "desc",
    limit: SHOWN_EXECUTIONS,
  });
  const [dryRun, setDryRun] = useState<Schemas["DryRun"]>();

  const runningStepId = findRunningStepId(
    executionsQuery.data?.items ?? [],
    mission.version,
  );
  const versionAndStatus = (
    <>
      <span className="muted">v{mission.version}</span>
      <Badge>{mission.draftVersion ? "DRAFT" : mission.status}</Badge>
    </>
  );

  return (
    <>
      <Card title={mission.name} toolbar={versionAndStatus}>
        <StepEditor
          mission={mission}
          runningStepId={runningStepId}
          dryRunFaults={dryRun?.faults ?? []}
        />
      </Card>
      <div>
        <Card title="Runs">
          <RunControls mission={mission} onDryRun={setDryRun} />
          {dryRun && <DryRunResult dryRun={dryRun} />}
          <Loaded query={executionsQuery}>
            {(page) => <ExecutionTable executions={page.items} />}
          </Loaded>
        </Card>
        <VersionsCard missionId={missionId} />
      </div>
    </>
  );
}

/**
 * The step that a run of this version is at. Inside a nested mission, it is the step that calls
 * that mission.
 */
function findRunningStepId(
  executions: Schemas["Execution"][],
  version: number,
): string | null | undefined {
  const running = executions.find(
    (execution) =>
      execution.status === "RUNNING" && execution.version === version,
  );
  return running?.currentStep?.path[0]?.stepId;
}
