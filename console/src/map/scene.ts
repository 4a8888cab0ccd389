// What a map view shows.

import type { Position } from "./geometry";
import type { Marker } from "./markers";
import type { Floor } from "./useFloor";

export type Scene = {
  floor: Floor;
  /** Called for each frame, so that robots move without a React render. */
  getMarkers?: () => Marker[];
  /** By robot, the line that it may drive. It is called only while grants are drawn. */
  getGrants?: () => Map<string, Position[]>;
  routes?: Position[][];
  /** The paths of one route that the user has asked for. */
  pickedLines?: Position[][];
  /** The elements that a hold or a teach session has closed. */
  heldIds?: string[];
  /** The element or robot to highlight. */
  selectedId?: string;
  /** How hot each node is, from 0 to 1. */
  heatByNode?: Map<string, number>;
  /** Numbered places, such as the steps of a mission or the corners of a new zone. */
  waypoints?: Position[];
};
