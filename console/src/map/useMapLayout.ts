// Loads the elements of one map version.
import { useMemo } from "react";
import { useAllItems } from "../api/queries";
import type { Schemas } from "../api/types";

export type MapLayout = {
  nodes: Schemas["NodeView"][];
  paths: Schemas["PathView"][];
  points: Schemas["PointView"][];
};

/** Each list is empty until it has loaded, and all are empty without a map. */
export function useMapLayout(
  mapVersionId: string | null | undefined,
): MapLayout {
  const params = mapVersionId ? { id: mapVersionId } : null;
  const nodes = useAllItems("/maps/{id}/nodes", params).data;
  const paths = useAllItems("/maps/{id}/paths", params).data;
  const points = useAllItems("/maps/{id}/points", params).data;

  // A new object would make the map draw its whole layout again.
  return useMemo(
    () => ({ nodes: nodes ?? [], paths: paths ?? [], points: points ?? [] }),
    [nodes, paths, points],
  );
}
