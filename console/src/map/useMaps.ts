// The versions of all maps, to pick from and to name.

import { useAllItems } from "../api/queries";
import type { Schemas } from "../api/types";
import { compareNames } from "../ui/format";
import type { Option } from "../ui/Picker";

type MapVersion = Schemas["MapVersion"];

/** The active ones come first, and then the newest of each name. */
export function usePublishedMaps(): MapVersion[] {
  const maps = useAllItems("/maps", { status: "PUBLISHED" }).data ?? [];
  return maps.toSorted(
    (one, other) =>
      Number(other.isActive) - Number(one.isActive) ||
      compareNames(one.name, other.name) ||
      other.version - one.version,
  );
}

export function stateOfMap(map: Schemas["MapVersion"]): string {
  return map.isActive ? "ACTIVE" : map.status;
}

export function mapLabel(map: MapVersion): string {
  return `${map.name} v${map.version}`;
}

export function labelOfVersion(
  maps: MapVersion[],
  mapVersionId: string | null | undefined,
): string | undefined {
  const map = maps.find((version) => version.mapVersionId === mapVersionId);
  return map && mapLabel(map);
}

export function mapOptions(maps: MapVersion[]): Option[] {
  return maps.map((map) => ({
    value: map.mapVersionId,
    label: mapLabel(map) + (map.isActive ? " (active)" : ""),
  }));
}

/** The version that was picked, or else the first that has a robot, or else the first of all. */
export function chooseMap(
  maps: MapVersion[],
  pickedId: string,
  robots: { mapVersionId?: string | null }[],
): MapVersion | undefined {
  const picked = maps.find((map) => map.mapVersionId === pickedId);
  const inUse = maps.find((map) => robotsOn(map, maps, robots).length > 0);
  return picked ?? inUse ?? maps.at(0);
}

/** All versions of a map share one floor. With no map, it gives the robots that are on none. */
export function robotsOn<Robot extends { mapVersionId?: string | null }>(
  map: MapVersion | undefined,
  maps: MapVersion[],
  robots: Robot[],
): Robot[] {
  if (!map) {
    return robots.filter((robot) => !robot.mapVersionId);
  }
  const versionIds = maps
    .filter(({ name }) => name === map.name)
    .map((version) => version.mapVersionId);
  return robots.filter((robot) =>
    versionIds.includes(robot.mapVersionId ?? ""),
  );
}
