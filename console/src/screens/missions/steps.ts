// Makes, changes and describes the steps of a mission.
import type { Schemas } from "../../api/types";

/**
 * A step as the editor holds it. Its payload is open, so that one editor serves every type of step.
 */
export type DraftStep = Omit<Schemas["StepInput"], "payload"> & {
  payload: Record<string, unknown>;
};

const DEFAULT_PAYLOADS_BY_TYPE: Record<string, DraftStep["payload"]> = {
  moveToPoint: { x: 0, y: 0, headingRad: 0 },
  hoist: { targetMm: 0 },
  telescope: { targetMm: 0 },
  rotate: { targetDeg: 0 },
  grip: { targetMm: 0 },
  wait: { seconds: 1 },
};

/** The types that `newStep` makes. */
export const ADDABLE_STEP_TYPES = Object.keys(DEFAULT_PAYLOADS_BY_TYPE);

export function newStep(type: string): DraftStep {
  return { stepId: newStepId(), type, payload: DEFAULT_PAYLOADS_BY_TYPE[type] };
}

/** A step that runs the version of another mission that is published now. */
export function newNestedMissionStep(mission: Schemas["Mission"]): DraftStep {
  return {
    stepId: newStepId(),
    type: "missionRef",
    payload: {
      missionId: mission.missionId,
      version: mission.publishedVersion,
    },
  };
}

/**
 * A taught step verifies the state that it was taught with. An edit makes that wrong, so it removes
 * the verification.
 */
export function withParameter(
  step: DraftStep,
  name: string,
  value: number,
): DraftStep {
  return {
    ...step,
    verification: null,
    payload: { ...step.payload, [name]: value },
  };
}

/** For example `hoist targetMm 120`. */
export function describeStep(step: { type: string; payload: object }): string {
  const parameters = Object.entries(step.payload).map(([name, value]) =>
    describeParameter(name, value),
  );
  return `${step.type} ${parameters.join(", ")}`;
}

export function describeParameter(name: string, value: unknown): string {
  return `${name} ${JSON.stringify(value)}`;
}

function newStepId(): string {
  return `step-${Date.now().toString(36)}`;
}
