// What a map view shows.
import type { Position } from "./geometry";
import type { Marker } from "./markers";
import type { MapLayout } from "./useMapLayout";

export type Scene = {
  layout: MapLayout;
  /** Called for each frame, so that robots move without a React render. */
  getMarkers?: () => Marker[];
  routes?: Position[][];
  /** The nodes and paths that a hold or a teach session has closed. */
  heldIds?: string[];
  /** The node or robot to highlight. */
  selectedId?: string;
};
