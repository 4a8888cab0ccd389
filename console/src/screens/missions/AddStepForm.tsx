// The form that adds a step: a plain one with default values, or one that runs another mission.
import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { Form, type FormValues } from "../../ui/Form";
import { Select } from "../../ui/Select";
import {
  ADDABLE_STEP_TYPES,
  type DraftStep,
  newNestedMissionStep,
  newStep,
} from "./steps";

type AddStepFormProps = {
  nestableMissions: Schemas["Mission"][];
  onAdd: (step: DraftStep) => void;
};

export function AddStepForm({
  nestableMissions,
  onAdd,
}: AddStepFormProps): ReactNode {
  const missionOptions = nestableMissions.map((mission) => ({
    value: mission.missionId,
    text: `Run “${mission.name}”`,
  }));

  function addStep({ type: typeOrMissionId }: FormValues): void {
    const mission = nestableMissions.find(
      (candidate) => candidate.missionId === typeOrMissionId,
    );
    const step = mission
      ? newNestedMissionStep(mission)
      : newStep(typeOrMissionId);
    onAdd(step);
  }

  return (
    <Form submitLabel="Add step" onSubmit={addStep}>
      <Select
        label="Step"
        name="type"
        options={[...ADDABLE_STEP_TYPES, ...missionOptions]}
      />
    </Form>
  );
}
