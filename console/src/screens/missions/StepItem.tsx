// One step in the editor: its parameters, the buttons that move and remove it, and its faults.
import type { ChangeEvent, ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { Field } from "../../ui/Field";
import { NestedMission } from "./NestedMission";
import { type DraftStep, describeParameter, withParameter } from "./steps";

type StepItemProps = StepParametersProps &
  StepButtonsProps & {
    faults: Schemas["Fault"][];
    isRunning: boolean;
  };

export function StepItem({
  step,
  faults,
  isRunning,
  isEditable,
  onChange,
  ...buttonProps
}: StepItemProps): ReactNode {
  return (
    <li className="step" aria-current={isRunning}>
      <div className="row">
        <b style={{ width: 104, alignSelf: "center" }}>{step.type}</b>
        <StepParameters
          step={step}
          isEditable={isEditable}
          onChange={onChange}
        />
        {isEditable && <StepButtons {...buttonProps} />}
      </div>
      {faults.map((fault, index) => (
        <p key={index} className="error">
          {fault.detail}
        </p>
      ))}
    </li>
  );
}

type StepParametersProps = {
  step: DraftStep;
  isEditable: boolean;
  onChange: (step: DraftStep) => void;
};

/** Only numbers can be edited. */
function StepParameters({
  step,
  isEditable,
  onChange,
}: StepParametersProps): ReactNode {
  function renderParameter(name: string, value: unknown): ReactNode {
    function handleChange(event: ChangeEvent<HTMLInputElement>): void {
      onChange(withParameter(step, name, event.target.valueAsNumber));
    }

    if (typeof value !== "number") {
      return <span key={name}>{describeParameter(name, value)}</span>;
    }
    return (
      <Field
        key={name}
        label={name}
        type="number"
        defaultValue={value}
        disabled={!isEditable}
        onChange={handleChange}
      />
    );
  }

  if (step.type === "missionRef") {
    return <NestedMission pin={step.payload as Schemas["Pin"]} />;
  }
  return Object.entries(step.payload).map(([name, value]) =>
    renderParameter(name, value),
  );
}

type StepButtonsProps = {
  isFirst: boolean;
  isLast: boolean;
  onMoveUp: () => void;
  onMoveDown: () => void;
  onRemove: () => void;
};

function StepButtons({
  isFirst,
  isLast,
  onMoveUp,
  onMoveDown,
  onRemove,
}: StepButtonsProps): ReactNode {
  return (
    <div className="row" style={{ marginLeft: "auto" }}>
      <button aria-label="Move up" disabled={isFirst} onClick={onMoveUp}>
        ↑
      </button>
      <button aria-label="Move down" disabled={isLast} onClick={onMoveDown}>
        ↓
      </button>
      <button aria-label="Remove" onClick={onRemove}>
        ×
      </button>
    </div>
  );
}
