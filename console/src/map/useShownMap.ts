// Chooses which published map a view of the fleet shows.
import { useState } from "react";
import { useAllItems } from "../api/queries";
import type { Schemas } from "../api/types";
import { type MapLayout, useMapLayout } from "./useMapLayout";

/** Stands in for a map's id in the view of the robots that are on no map. */
export const NO_MAP = "";

type RobotOnMap = { mapVersionId?: string | null };

export type ShownMap = {
  /** A map version's id, or `NO_MAP`. */
  id: string;
  layout: MapLayout;
  /** The maps to pick from, newest first. */
  publishedMaps: Schemas["MapVersion"][];
  pick: (mapVersionId: string) => void;
};

/** The map that was picked, or else the newest that one of the robots is on. */
export function useShownMap(robots: RobotOnMap[]): ShownMap {
  const [pickedId, setPickedId] = useState<string>();
  const publishedMaps =
    useAllItems("/maps", { status: "PUBLISHED", order: "desc" }).data ?? [];

  const newestInUse = publishedMaps.find((map) =>
    robots.some((robot) => isOnMap(robot, map.mapVersionId)),
  );
  const id = pickedId ?? newestInUse?.mapVersionId ?? NO_MAP;
  const layout = useMapLayout(id);

  return { id, layout, publishedMaps, pick: setPickedId };
}

export function isOnMap(robot: RobotOnMap, mapVersionId: string): boolean {
  return (robot.mapVersionId ?? NO_MAP) === mapVersionId;
}
