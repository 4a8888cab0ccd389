// Runs a mission on a chosen robot, or checks it in a dry run that moves nothing.
import { type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { useAllItems } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { CommandButton } from "../../ui/CommandButton";
import { Select } from "../../ui/Select";
import {
  ArgumentFields,
  type ArgumentTexts,
  argumentsOf,
} from "./ArgumentFields";

type RunControlsProps = {
  mission: Schemas["Mission"];
  onDryRun: (dryRun: Schemas["DryRun"]) => void;
};

export function RunControls({
  mission,
  onDryRun,
}: RunControlsProps): ReactNode {
  const robots = useAllItems("/robots").data ?? [];
  const [pickedRobotId, setPickedRobotId] = useState<string>();
  const [texts, setTexts] = useState<ArgumentTexts>({});

  const { missionId, parameters } = mission;
  const robotIds = robots.map((robot) => robot.robotId);
  const robotId = pickedRobotId ?? robotIds[0];

  async function startDryRun(): Promise<void> {
    const dryRun = await call("post", "/missions/{id}/dry-run", {
      params: { id: missionId },
      body: { robotId, arguments: argumentsOf(parameters, texts) },
    });
    onDryRun(dryRun);
  }

  async function startRun(): Promise<void> {
    await call("post", "/executions", {
      body: { missionId, robotId, arguments: argumentsOf(parameters, texts) },
    });
  }

  if (!robotId) {
    return null;
  }
  return (
    <div className="row">
      <Select
        label="Robot"
        value={robotId}
        onChange={setPickedRobotId}
        options={robotIds}
      />
      <ArgumentFields
        parameters={parameters}
        texts={texts}
        onChange={setTexts}
      />
      <CommandButton command={startDryRun}>Dry run</CommandButton>
      {mission.status === "PUBLISHED" && (
        <CommandButton primary requiredRole="Operator" command={startRun}>
          Run
        </CommandButton>
      )}
    </div>
  );
}
