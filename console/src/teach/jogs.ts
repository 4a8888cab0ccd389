// The jogs that the pad offers. A jog moves one axis for as long as its button or key is held.
import type { Schemas } from "../api/types";

const DRIVE_METERS_PER_SECOND = 0.3;
const TURN_DEGREES_PER_SECOND = 30;
const ACTUATOR_METERS_PER_SECOND = 0.1;

export type Jog = {
  label: string;
  /** The key that does the same as the button. */
  key: string;
  axis: Schemas["Axis"];
  direction: 1 | -1;
  speed: number;
};

export const JOGS: Jog[] = [
  {
    label: "Forward",
    key: "w",
    axis: "move",
    direction: 1,
    speed: DRIVE_METERS_PER_SECOND,
  },
  {
    label: "Back",
    key: "s",
    axis: "move",
    direction: -1,
    speed: DRIVE_METERS_PER_SECOND,
  },
  {
    label: "Turn left",
    key: "a",
    axis: "turn",
    direction: 1,
    speed: TURN_DEGREES_PER_SECOND,
  },
  {
    label: "Turn right",
    key: "d",
    axis: "turn",
    direction: -1,
    speed: TURN_DEGREES_PER_SECOND,
  },
  {
    label: "Hoist up",
    key: "r",
    axis: "hoist",
    direction: 1,
    speed: ACTUATOR_METERS_PER_SECOND,
  },
  {
    label: "Hoist down",
    key: "f",
    axis: "hoist",
    direction: -1,
    speed: ACTUATOR_METERS_PER_SECOND,
  },
  {
    label: "Extend",
    key: "t",
    axis: "telescope",
    direction: 1,
    speed: ACTUATOR_METERS_PER_SECOND,
  },
  {
    label: "Retract",
    key: "g",
    axis: "telescope",
    direction: -1,
    speed: ACTUATOR_METERS_PER_SECOND,
  },
];
