// The markers that show robots on a map.
import type { Schemas } from "../api/types";
import { latestTelemetry } from "../live/telemetry";
import type { Position } from "./geometry";

export type Marker = Position & {
  robotId: string;
  headingRad: number;
  isOffline: boolean;
};

/** A marker for each robot that has reported a pose, at the latest one. */
export function liveMarkers(robots: Schemas["Robot"][]): Marker[] {
  const markers: Marker[] = [];
  for (const { robotId, connected } of robots) {
    const pose = latestTelemetry(robotId)?.pose;
    if (pose) {
      markers.push({
        robotId,
        x: pose.x,
        y: pose.y,
        headingRad: pose.headingRad,
        isOffline: !connected,
      });
    }
  }
  return markers;
}
