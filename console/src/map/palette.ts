// The colours of a map, in the light and the dark theme.

import type { Schemas } from "../api/types";

export const ACTIVITY_COLOURS: Record<Schemas["RobotActivity"], string> = {
  IDLE: "#7b8794",
  WORKING: "#3b6fe8",
  WAITING: "#e8a013",
  PAUSED: "#b5793a",
  CHARGING: "#1fa463",
  TEACHING: "#9253e0",
  MANUAL: "#12a3b4",
  ESTOPPED: "#e5202a",
  FAULTED: "#d6336c",
  OUT_OF_SERVICE: "#59627a",
  OFFLINE: "#b4bac2",
};

const LIGHT = {
  background: "#ffffff",
  text: "#1b2530",
  faintText: "#586270",
  path: "#a3adba",
  node: "#6b7684",
  point: "#0b7f72",
  charger: "#b26a00",
  zone: "#7048e8",
  device: "#6b4423",
  closed: "#d91f28",
  route: "#3b6fe8",
  grant: "#12b886",
  selected: "#d6249f",
  load: "#ffd43b",
  /** Floor plans are dark lines on white. */
  planFilter: "none",
};

export type Palette = typeof LIGHT;

export const PALETTES: Record<"light" | "dark", Palette> = {
  light: LIGHT,
  dark: {
    ...LIGHT,
    background: "#242424",
    text: "#e9edf2",
    faintText: "#a9b1bc",
    path: "#5d6774",
    node: "#939eac",
    point: "#43d1bf",
    charger: "#f2b84b",
    zone: "#a78bfa",
    device: "#e0c3a0",
    closed: "#ff6b6b",
    route: "#7ba1ff",
    selected: "#ff7ad5",
    planFilter: "invert(1)",
  },
};
