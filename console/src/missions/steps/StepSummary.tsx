// One step in a sentence, with the check that follows it.

import { Text } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../../api/queries";
import { inWords } from "../../ui/format";
import { Link } from "../../ui/layout";
import { Status } from "../../ui/Status";
import { writeValue } from "../parameters";
import type { Step } from "./step";

type Values = Record<string, unknown>;

export const COMPARISONS: Record<string, string> = {
  EQ: "=",
  NE: "≠",
  LT: "<",
  LE: "≤",
  GT: ">",
  GE: "≥",
};
const UNITS_BY_AXIS = {
  hoistMm: " mm",
  telescopeMm: " mm",
  rotateDeg: "°",
  gripMm: " mm",
};

export function StepSummary({ step }: { step: Step }): ReactNode {
  const expected = (step.verification as Values | null | undefined)?.expected;
  return (
    <div>
      <Text size="sm">
        {step.name && <b>{step.name}: </b>}
        {step.type === "missionRef" ? (
          <CallSummary payload={step.payload} />
        ) : (
          sentenceOf(step)
        )}
      </Text>
      {expected != null && (
        <Text size="xs" c="dimmed">
          Then checks {expectationOf(expected as Values)}
        </Text>
      )}
    </div>
  );
}

function CallSummary({ payload }: { payload: Values }): ReactNode {
  const mission = useResource("/missions/{id}", {
    id: String(payload.missionId),
  }).data;
  const given = Object.entries(payload.arguments ?? {}).map(
    ([name, value]) => `${name} ${shown(value)}`,
  );
  const isBehind = (mission?.publishedVersion ?? 0) > Number(payload.version);
  return (
    <>
      Run{" "}
      <Link to={`/missions/${payload.missionId}`}>{mission?.name ?? "…"}</Link>{" "}
      v{shown(payload.version)}
      {given.length > 0 && ` with ${given.join(", ")}`}{" "}
      {isBehind && (
        <Status state={`BEHIND v${mission?.publishedVersion}`} tone="warn" />
      )}
    </>
  );
}

function sentenceOf({ type, payload }: Step): string {
  if (payload.teachPointId) {
    return `${inWords(type)} as taught`;
  }
  switch (type) {
    case "moveToPoint":
      return `Drive to ${placeOf(payload)}`;
    case "hoist":
    case "telescope":
      return `${inWords(type)} to ${shown(payload.targetMm)} mm`;
    case "rotate":
      return `Rotate to ${shown(payload.targetDeg)}°`;
    case "grip":
      return payload.state
        ? `Grip: ${shown(payload.state).toLowerCase()}`
        : `Grip to ${shown(payload.targetMm)} mm`;
    case "camToggle":
      return `Cam: ${shown(payload.camSide).toLowerCase()}`;
    case "wait":
      return `Wait ${shown(payload.seconds)} s`;
    case "assert":
      return `Check ${expectationOf(payload.expected as Values)}`;
    case "if":
      return `If ${conditionOf(payload.condition as Values)}`;
    case "repeat":
      return `Repeat ${shown(payload.times)} times`;
    case "try":
      return `Make up to ${shown(payload.attempts ?? 1)} attempts${payload.continue ? ", and go on either way" : ""}`;
    case "waitForSignal":
      return `Wait up to ${shown(payload.timeoutSeconds)} s for the signal ${shown(payload.name)}`;
    default:
      return `Do ${shown(payload.actionType ?? type)}`;
  }
}

function placeOf(place: Values): string {
  if (place.pointId) {
    return "the node of a point";
  }
  if (!place.point) {
    return `(${shown(place.x)}, ${shown(place.y)})`;
  }
  const offset = place.offset as Values | undefined;
  return (
    shown(place.point) +
    (offset ? ` + (${shown(offset.x ?? 0)}, ${shown(offset.y ?? 0)})` : "")
  );
}

function conditionOf({ left, op, right }: Values): string {
  return `${shown(left)} ${COMPARISONS[String(op)]} ${shown(right)}`;
}

function expectationOf(expected: Values = {}): string {
  const parts = expected.pose
    ? [`position ${placeOf(expected.pose as Values)}`]
    : [];
  for (const [key, unit] of Object.entries(UNITS_BY_AXIS)) {
    if (expected[key] != null) {
      parts.push(`${key.replace(/Mm|Deg/, "")} ${shown(expected[key])}${unit}`);
    }
  }
  return parts.join(", ");
}

function shown(value: unknown): string {
  return writeValue(
    typeof value === "number" ? Number(value.toFixed(2)) : value,
  );
}
