// Runs a published version, and says which.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { useRobotOptions } from "../robots/useRobotOptions";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { navigate } from "../ui/url";
import { argumentFields } from "./parameters";

type RunButtonProps = { mission: Schemas["Mission"]; version: number };

export function RunButton({ mission, version }: RunButtonProps): ReactNode {
  const { missionId } = mission;
  const published = useResource("/missions/{id}/versions/{n}", {
    id: missionId,
    n: version,
  }).data;
  const fields: Field[] = [
    {
      name: "robotId",
      label: "Robot",
      options: useRobotOptions(),
      help: "With none, the best free robot gets it.",
    },
    { name: "priority", label: "Priority", kind: "number" },
    ...argumentFields(published?.parameters ?? []),
  ];

  async function run(request: Schemas["ExecutionRequest"]): Promise<void> {
    const body = {
      ...request,
      missionId,
      missionVersionId: published?.missionVersionId,
    };
    const execution = await call("post", "/executions", { body });
    navigate(`/missions/runs/${execution.executionId}`);
  }

  const explanation = mission.draftVersion
    ? `This runs version ${version}, and not the draft that the editor shows.`
    : undefined;
  return (
    <FormButton
      label={`Run v${version}`}
      submitLabel="Run"
      role="Operator"
      isPrimary
      isDisabled={!published}
      explanation={explanation}
      fields={fields}
      onSubmit={run}
    />
  );
}
