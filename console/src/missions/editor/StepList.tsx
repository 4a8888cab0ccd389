// A list of steps to edit. A step that holds others has a list for each of its blocks.

import { ActionIcon, Button, Group, Menu, Text } from "@mantine/core";
import {
  ArrowDown,
  ArrowUp,
  type LucideIcon,
  Pencil,
  Trash2,
} from "lucide-react";
import { type ReactNode, useState } from "react";

import { randomId } from "../../api/idempotency";
import type { Schemas } from "../../api/types";
import { ignoreRepeatedClick } from "../../ui/command/feedback";
import { FormDialog } from "../../ui/command/FormButton";
import { type Step, blocksOf, withBlock, withMoved } from "../steps/step";
import { type Choices, STEP_TYPES, fieldsOf } from "../steps/stepFields";
import { StepSummary } from "../steps/StepSummary";
import { VersionTree } from "../steps/StepTree";

const ID_LENGTH = 6;

type Editing = {
  isEditable: boolean;
  choices: Choices;
  faults: Map<string, string[]>;
};
type StepListProps = {
  steps: Step[];
  onChange: (steps: Step[]) => void;
  editing: Editing;
};

export function StepList({
  steps,
  onChange,
  editing,
}: StepListProps): ReactNode {
  const [openStep, setOpenStep] = useState<Step>();

  function put(edited: Step): void {
    const step = withoutEmptyCheck({
      ...edited,
      payload: edited.payload ?? {},
    });
    const index = steps.findIndex(({ stepId }) => stepId === step.stepId);
    onChange(index < 0 ? [...steps, step] : steps.with(index, step));
  }

  return (
    <ol className="tree">
      {steps.map((step, index) => (
        <li key={step.stepId}>
          <StepRow
            step={step}
            number={index + 1}
            faults={editing.faults.get(step.stepId ?? "")}
          >
            {editing.isEditable && (
              <>
                <StepButton
                  label={`Edit step ${index + 1}`}
                  Icon={Pencil}
                  onClick={() => setOpenStep(step)}
                />
                <StepButton
                  label={`Move step ${index + 1} up`}
                  Icon={ArrowUp}
                  isDisabled={index === 0}
                  onClick={() => onChange(withMoved(steps, index, index - 1))}
                />
                <StepButton
                  label={`Move step ${index + 1} down`}
                  Icon={ArrowDown}
                  isDisabled={index === steps.length - 1}
                  onClick={() => onChange(withMoved(steps, index, index + 1))}
                />
                <StepButton
                  label={`Remove step ${index + 1}`}
                  Icon={Trash2}
                  onClick={() => onChange(steps.toSpliced(index, 1))}
                />
              </>
            )}
          </StepRow>
          {step.type === "missionRef" && (
            <VersionTree {...(step.payload as Schemas["Pin"])} />
          )}
          {blocksOf(step).map((block) => (
            <div key={block.key}>
              <Text size="xs" c="dimmed" ml={8}>
                {block.heading}
              </Text>
              <StepList
                steps={block.steps}
                editing={editing}
                onChange={(inner) => put(withBlock(step, block.key, inner))}
              />
            </div>
          ))}
        </li>
      ))}
      <li>
        {editing.isEditable && (
          <AddStepMenu onAdd={(type) => setOpenStep(newStep(type))} />
        )}
        {openStep && (
          <FormDialog
            label={STEP_TYPES[openStep.type]}
            submitLabel="Apply"
            explanation="In place of a value, $name takes that of a parameter."
            fields={fieldsOf(openStep.type, editing.choices)}
            initial={openStep}
            keepsOtherValues
            onSubmit={put}
            onClose={() => setOpenStep(undefined)}
          />
        )}
      </li>
    </ol>
  );
}

function newStep(type: string): Step {
  const step: Step = {
    stepId: `${type}-${randomId().slice(0, ID_LENGTH)}`,
    type,
    payload: {},
  };
  const [firstBlock] = blocksOf(step);
  return firstBlock ? withBlock(step, firstBlock.key, []) : step;
}

/** A tolerance alone checks nothing. */
function withoutEmptyCheck(step: Step): Step {
  return step.verification?.expected
    ? step
    : { ...step, verification: undefined };
}

type StepRowProps = {
  step: Step;
  number: number;
  faults?: string[];
  children: ReactNode;
};

function StepRow({
  step,
  number,
  faults = [],
  children,
}: StepRowProps): ReactNode {
  return (
    <div className="step" data-tone={faults.length > 0 ? "bad" : undefined}>
      <Group gap="xs" wrap="nowrap">
        <Text size="sm" c="dimmed" miw={16}>
          {number}
        </Text>
        <StepSummary step={step} />
        <Group gap={2} ml="auto" wrap="nowrap">
          {children}
        </Group>
      </Group>
      {faults.map((fault) => (
        <Text key={fault} size="sm" c="var(--ink)" fw={500}>
          {fault}
        </Text>
      ))}
    </div>
  );
}

type StepButtonProps = {
  label: string;
  Icon: LucideIcon;
  isDisabled?: boolean;
  onClick: () => void;
};

function StepButton({
  label,
  Icon,
  isDisabled,
  onClick,
}: StepButtonProps): ReactNode {
  return (
    <ActionIcon
      variant="default"
      aria-label={label}
      title={label}
      disabled={isDisabled}
      onClickCapture={ignoreRepeatedClick}
      onClick={onClick}
    >
      <Icon size={14} />
    </ActionIcon>
  );
}

function AddStepMenu({ onAdd }: { onAdd: (type: string) => void }): ReactNode {
  return (
    <Menu position="bottom-start" returnFocus={false}>
      <Menu.Target>
        <Button size="compact-xs" variant="default" my={4}>
          Add a step
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {Object.entries(STEP_TYPES).map(([type, label]) => (
          <Menu.Item key={type} py={3} onClick={() => onAdd(type)}>
            {label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
