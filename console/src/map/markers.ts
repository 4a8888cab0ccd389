// The markers that show robots on a map.

import type { Schemas } from "../api/types";
import { latestTelemetry } from "../live/telemetry";
import type { Position } from "./geometry";

export type Marker = Position & {
  robotId: string;
  headingRad: number;
  activity: Schemas["RobotActivity"];
  footprint?: Schemas["Footprint"] | null;
  isLoaded?: boolean;
};

/** A marker for each robot that has reported a pose, at the latest one. */
export function liveMarkers(robots: Schemas["Robot"][]): Marker[] {
  const markers: Marker[] = [];
  for (const robot of robots) {
    const pose = latestTelemetry(robot.robotId)?.pose;
    if (pose && !robot.isOffFloor) {
      markers.push({
        robotId: robot.robotId,
        x: pose.x,
        y: pose.y,
        headingRad: pose.headingRad,
        activity: robot.activity,
        footprint: (robot.load && robot.loadedFootprint) ?? robot.footprint,
        isLoaded: Boolean(robot.load),
      });
    }
  }
  return markers;
}
