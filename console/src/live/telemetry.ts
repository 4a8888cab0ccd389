// Each robot's latest telemetry. It is kept outside React, so that the map can draw it without a
// render for each message.
import { useEffect, useState } from "react";
import type { Schemas } from "../api/types";
import { hub } from "./connection";

const RENDER_INTERVAL_MS = 100;

type Telemetry = Schemas["RobotTelemetry"];
type TelemetryMessage = { payload: Telemetry };

const telemetryByRobot = new Map<string, Telemetry>();

export function listenForTelemetry(): void {
  hub.on("robot.telemetry.snapshot", storeTelemetry);
  hub.on("robot.telemetry.updated", storeTelemetry);
}

export function latestTelemetry(robotId: string): Telemetry | undefined {
  return telemetryByRobot.get(robotId);
}

/** A robot's latest telemetry. New telemetry causes at most one render in each interval. */
export function useTelemetry(robotId: string): Telemetry | undefined {
  // The state only causes the render. Its value could still be that of the previous robot.
  const [, setLastSeen] = useState<Telemetry>();

  useEffect(() => {
    const timer = setInterval(
      () => setLastSeen(latestTelemetry(robotId)),
      RENDER_INTERVAL_MS,
    );
    return (): void => clearInterval(timer);
  }, [robotId]);

  return latestTelemetry(robotId);
}

function storeTelemetry({ payload }: TelemetryMessage): void {
  telemetryByRobot.set(payload.robotId, payload);
}
