// One level of a map, with its floor plan. The URL says which.

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";

import { fetchFile } from "../api/client";
import type { Schemas } from "../api/types";
import { Picker } from "../ui/Picker";
import { useUrlState } from "../ui/url";
import type { MapLayout } from "./useMapLayout";

export type Floor = MapLayout & {
  level?: Schemas["LevelView"];
  planImage?: ImageBitmap;
};

export function useFloor(layout: MapLayout, fixedLevel?: string | null): Floor {
  const [pickedLevel] = useUrlState("level");
  const levelName = fixedLevel ?? pickedLevel;
  const level =
    layout.levels.find(({ name }) => name === levelName) ?? layout.levels.at(0);
  const planImage = usePlanImage(level);
  return useMemo(
    () => ({ ...elementsOn(layout, level), level, planImage }),
    [layout, level, planImage],
  );
}

/** What names no level shows on all. */
export function isOnLevel(
  thing: { level?: string | null },
  level?: Schemas["LevelView"],
): boolean {
  return !level || !thing.level || thing.level === level.name;
}

export function LevelPicker({ floor }: { floor: Floor }): ReactNode {
  if (floor.levels.length < 2) {
    return null;
  }
  const options = floor.levels.map(({ name }) => ({
    value: name,
    label: `Level ${name}`,
  }));
  return (
    <Picker
      label="Level"
      name="level"
      options={options}
      fallback={floor.level?.name}
    />
  );
}

function elementsOn(
  layout: MapLayout,
  level?: Schemas["LevelView"],
): MapLayout {
  if (!level) {
    return layout;
  }
  const nodes = layout.nodes.filter((node) => isOnLevel(node, level));
  const nodeIds = new Set(nodes.map((node) => node.nodeId));
  const paths = layout.paths.filter(
    (path) => nodeIds.has(path.fromNodeId) || nodeIds.has(path.toNodeId),
  );
  const pathIds = new Set(paths.map((path) => path.pathId));
  return {
    ...layout,
    nodes,
    paths,
    points: layout.points.filter((point) =>
      point.attachedNodeId
        ? nodeIds.has(point.attachedNodeId)
        : isOnLevel(point, level),
    ),
    zones: layout.zones.filter((zone) => isOnLevel(zone, level)),
    anchors: layout.anchors.filter((anchor) => pathIds.has(anchor.pathId)),
  };
}

function usePlanImage(level?: Schemas["LevelView"]): ImageBitmap | undefined {
  const digest = level?.floorPlan?.imageSha256;
  const params = { id: level?.mapVersionId, elementId: level?.levelId };
  const query = useQuery({
    queryKey: ["plan", digest],
    queryFn: async () =>
      createImageBitmap(
        await fetchFile("/maps/{id}/levels/{elementId}/image", params),
      ),
    enabled: Boolean(digest),
    staleTime: "static",
  });
  return query.data;
}
