// Loads the elements of one map version, and loads them again only when that has changed.

import { useQuery } from "@tanstack/react-query";

import { fetchAllItems } from "../api/client";
import { useVersioned } from "../api/queries";
import type { Schemas } from "../api/types";

export type MapLayout = {
  mapVersionId?: string;
  /** Of the version as these elements show it. */
  etag?: string;
  nodes: Schemas["NodeView"][];
  paths: Schemas["PathView"][];
  points: Schemas["PointView"][];
  zones: Schemas["ZoneView"][];
  devices: Schemas["DeviceView"][];
  levels: Schemas["LevelView"][];
  anchors: Schemas["AnchorView"][];
};

const EMPTY: MapLayout = {
  nodes: [],
  paths: [],
  points: [],
  zones: [],
  devices: [],
  levels: [],
  anchors: [],
};
/** A large map takes much memory, and each edit makes a new copy. */
const KEPT_UNUSED_MS = 20_000;

/** It is empty until it has loaded, and without a map. With `asOf`, it is as it was then. */
export function useMapLayout(
  id: string | null | undefined,
  asOf?: string,
): MapLayout {
  const etag = useVersioned("/maps/{id}", id ? { id, asOf } : null).data?.etag;
  const query = useQuery<MapLayout>({
    queryKey: ["layout", id, etag],
    queryFn: () => fetchLayout(id!, etag, asOf),
    enabled: etag !== undefined,
    staleTime: (query) => (query.state.data ? "static" : 0),
    gcTime: KEPT_UNUSED_MS,
    structuralSharing: false,
    placeholderData: (previous) =>
      previous?.mapVersionId === id ? previous : undefined,
  });
  return query.data ?? EMPTY;
}

async function fetchLayout(
  id: string,
  etag?: string,
  asOf?: string,
): Promise<MapLayout> {
  const params = { id, asOf };
  const [nodes, paths, points, zones, devices, levels, anchors] =
    await Promise.all([
      fetchAllItems("/maps/{id}/nodes", params),
      fetchAllItems("/maps/{id}/paths", params),
      fetchAllItems("/maps/{id}/points", params),
      fetchAllItems("/maps/{id}/zones", params),
      fetchAllItems("/maps/{id}/devices", params),
      fetchAllItems("/maps/{id}/levels", params),
      fetchAllItems("/maps/{id}/qr-anchors", params),
    ]);
  levels.sort(
    (one, other) => (one.elevationMeters ?? 0) - (other.elevationMeters ?? 0),
  );
  return {
    mapVersionId: id,
    etag,
    nodes,
    paths,
    points,
    zones,
    devices,
    levels,
    anchors,
  };
}
