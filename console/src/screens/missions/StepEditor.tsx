// The editor of a mission's steps. Edits stay in the browser until they are saved as a draft.
import { type ReactNode, useState } from "react";
import { ApiError, call } from "../../api/client";
import { hasRole } from "../../api/login";
import { useAllItems } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { CommandButton } from "../../ui/CommandButton";
import { AddStepForm } from "./AddStepForm";
import { StepItem } from "./StepItem";
import type { DraftStep } from "./steps";

type Fault = Schemas["Fault"];

type StepEditorProps = {
  mission: Schemas["Mission"];
  runningStepId: string | null | undefined;
  dryRunFaults: Fault[];
};

export function StepEditor({
  mission,
  runningStepId,
  dryRunFaults,
}: StepEditorProps): ReactNode {
  const [unsavedSteps, setUnsavedSteps] = useState<DraftStep[]>();
  // What the server found wrong when it last refused to save or publish.
  const [refusalFaults, setRefusalFaults] = useState<Fault[]>([]);
  const publishedMissions =
    useAllItems("/missions", { status: "PUBLISHED" }).data ?? [];

  const params = { id: mission.missionId };
  const steps = unsavedSteps ?? (mission.steps as DraftStep[]);
  const faults = [...refusalFaults, ...dryRunFaults];
  const isEditable = hasRole("Operator") && mission.status !== "ARCHIVED";
  const otherMissions = publishedMissions.filter(
    (other) => other.missionId !== mission.missionId,
  );

  function addStep(step: DraftStep): void {
    setUnsavedSteps([...steps, step]);
  }

  function replaceStep(index: number, step: DraftStep): void {
    setUnsavedSteps(steps.with(index, step));
  }

  function swapSteps(first: number, second: number): void {
    const swapped = [...steps];
    swapped[first] = steps[second];
    swapped[second] = steps[first];
    setUnsavedSteps(swapped);
  }

  function removeStep(index: number): void {
    setUnsavedSteps(steps.toSpliced(index, 1));
  }

  function saveDraft(): Promise<void> {
    return showOutcome(
      call("put", "/missions/{id}/draft", { params, body: { steps } }),
    );
  }

  function publish(): Promise<void> {
    return showOutcome(call("post", "/missions/{id}/publish", { params }));
  }

  /**
   * Shows the server's steps after a success. After a refusal it shows the faults, and the button
   * shows the error.
   */
  async function showOutcome(request: Promise<unknown>): Promise<void> {
    try {
      await request;
    } catch (error) {
      setRefusalFaults(error instanceof ApiError ? error.faults : []);
      throw error;
    }
    setUnsavedSteps(undefined);
    setRefusalFaults([]);
  }

  return (
    <>
      {steps.length === 0 && <p className="empty">No steps yet.</p>}
      <ol>
        {steps.map((step, index) => (
          <StepItem
            key={step.stepId}
            step={step}
            faults={faultsOfStep(faults, index)}
            isRunning={step.stepId === runningStepId}
            isEditable={isEditable}
            isFirst={index === 0}
            isLast={index === steps.length - 1}
            onChange={(changed) => replaceStep(index, changed)}
            onMoveUp={() => swapSteps(index, index - 1)}
            onMoveDown={() => swapSteps(index, index + 1)}
            onRemove={() => removeStep(index)}
          />
        ))}
      </ol>
      {isEditable && (
        <div className="row">
          <AddStepForm nestableMissions={otherMissions} onAdd={addStep} />
          {unsavedSteps && (
            <CommandButton primary command={saveDraft}>
              Save draft
            </CommandButton>
          )}
          {!unsavedSteps && mission.draftVersion && (
            <CommandButton primary requiredRole="Planner" command={publish}>
              Publish
            </CommandButton>
          )}
        </div>
      )}
    </>
  );
}

/** The faults whose JSON pointer leads to this step or into it. */
function faultsOfStep(faults: Fault[], index: number): Fault[] {
  // The slash at the end keeps step 1 from matching step 10.
  return faults.filter((fault) =>
    `${fault.pointer}/`.startsWith(`/steps/${index}/`),
  );
}
