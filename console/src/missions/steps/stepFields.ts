// The types of step, and the inputs of each.

import type { Field } from "../../ui/form/field";
import type { Option } from "../../ui/Picker";
import { OPEN_NUMBER, OPEN_TEXT, OPEN_VALUE } from "../parameters";
import { COMPARISONS } from "./StepSummary";

export const STEP_TYPES: Record<string, string> = {
  moveToPoint: "Drive",
  hoist: "Hoist",
  telescope: "Telescope",
  rotate: "Rotate",
  grip: "Grip",
  camToggle: "Cam",
  wait: "Wait",
  assert: "Check",
  missionRef: "Run another mission",
  action: "A maker's action",
  if: "If",
  repeat: "Repeat",
  try: "Try",
  waitForSignal: "Wait for a signal",
};

/** The robot runs these itself, so each can be followed by a check. */
const CHECKABLE_TYPES = [
  "moveToPoint",
  "hoist",
  "telescope",
  "rotate",
  "grip",
  "camToggle",
  "wait",
];

function number(name: string, label: string): Field {
  return { name, label, codec: OPEN_NUMBER };
}

function text(name: string, label: string, suggestions?: string[]): Field {
  return { name, label, codec: OPEN_TEXT, suggestions };
}

function required(field: Field): Field {
  return { ...field, isRequired: true };
}

function within(prefix: string, fields: Field[]): Field[] {
  return fields.map((field) => ({ ...field, name: `${prefix}/${field.name}` }));
}

const EXPECTATION: Field[] = [
  number("expected/hoistMm", "Expected hoist (mm)"),
  number("expected/telescopeMm", "Expected telescope (mm)"),
  number("expected/rotateDeg", "Expected rotation (°)"),
  number("expected/gripMm", "Expected grip (mm)"),
  number("expected/pose/x", "Expected x (m)"),
  number("expected/pose/y", "Expected y (m)"),
  number("tolerance/mm", "Tolerance (mm)"),
  number("tolerance/meters", "Tolerance (m)"),
];

export type Choices = { missions: Option[]; pointNames: string[] };

export function fieldsOf(type: string, choices: Choices): Field[] {
  const check = CHECKABLE_TYPES.includes(type)
    ? within("verification", EXPECTATION)
    : [];
  return [
    ...within("payload", payloadFields(type, choices)),
    { name: "name", label: "Name of the step" },
    ...check,
  ];
}

function payloadFields(
  type: string,
  { missions, pointNames }: Choices,
): Field[] {
  const operand = {
    codec: OPEN_VALUE,
    isRequired: true,
    suggestions: [
      "robot:batteryPct",
      "robot:hasLoad",
      "robot:lastQrCode",
      "signal:",
    ],
  };
  const comparisons = Object.entries(COMPARISONS).map(([value, label]) => ({
    value,
    label,
  }));

  switch (type) {
    case "moveToPoint":
      return [
        number("x", "X (m)"),
        number("y", "Y (m)"),
        text("point", "Or a point", pointNames),
        number("headingRad", "Heading (rad)"),
        number("offset/x", "Ahead of the point (m)"),
        number("offset/y", "Left of the point (m)"),
        number("speedMps", "Speed (m/s)"),
      ];
    case "hoist":
    case "telescope":
      return [number("targetMm", "To (mm)")];
    case "rotate":
      return [number("targetDeg", "To (°)")];
    case "grip":
      return [
        text("state", "State", ["OPEN", "CLOSE"]),
        number("targetMm", "Or to (mm)"),
      ];
    case "camToggle":
      return [required(text("camSide", "Side", ["LEFT", "CENTER", "RIGHT"]))];
    case "wait":
      return [required(number("seconds", "Seconds"))];
    case "assert":
      return EXPECTATION;
    case "missionRef":
      return [
        {
          name: "missionId",
          label: "Mission",
          isRequired: true,
          options: missions,
        },
        { name: "version", label: "Version", kind: "number", isRequired: true },
        {
          name: "arguments",
          label: "Arguments",
          kind: "json",
          help: 'Such as {"station": "Shelf"}.',
        },
      ];
    case "if":
      return within("condition", [
        { name: "left", label: "This", ...operand },
        { name: "op", label: "Is", isRequired: true, options: comparisons },
        { name: "right", label: "That", ...operand },
      ]);
    case "repeat":
      return [required(number("times", "Times"))];
    case "try":
      return [
        number("attempts", "Attempts"),
        { name: "continue", label: "Go on if all fail", kind: "switch" },
      ];
    case "waitForSignal":
      return [
        required(text("name", "Signal")),
        text("prompt", "Question"),
        required(number("timeoutSeconds", "At most (s)")),
      ];
    default:
      return [
        required(text("actionType", "Action")),
        { name: "parameters", label: "Its parameters", kind: "json" },
      ];
  }
}
