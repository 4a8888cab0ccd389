// A robot's live pose, speed, battery and actuator positions.

import type { ReactNode } from "react";

import { useIsLive } from "../live/connection";
import { useGroupSubscription } from "../live/groups";
import { useTelemetry } from "../live/telemetry";
import { formatNumber } from "../ui/format";
import { Facts } from "../ui/layout";

type RobotReadingsProps = { robotId: string; isOnline: boolean };

/** An old value would look like a live one, so none is shown while either link is down. */
export function RobotReadings({
  robotId,
  isOnline,
}: RobotReadingsProps): ReactNode {
  useGroupSubscription("Robot", [robotId]);
  const telemetry = useTelemetry(robotId);
  const isKnown = useIsLive() && isOnline;
  const { pose, actuators, battery, motion } =
    (isKnown ? telemetry : undefined) ?? {};

  const facts = {
    X: formatNumber(pose?.x, 2, " m"),
    Y: formatNumber(pose?.y, 2, " m"),
    Heading: formatNumber(pose && (pose.headingRad * 180) / Math.PI, 0, "°"),
    Speed: formatNumber(motion?.currentLinearVel, 2, " m/s"),
    Battery: formatNumber(battery?.batteryPct, 0, "%"),
    Hoist: formatNumber(actuators?.hoistPosition, 0, " mm"),
    Telescope: formatNumber(actuators?.telescopePosition, 0, " mm"),
    Rotate: formatNumber(actuators?.rotatePosition, 0, "°"),
    Grip:
      actuators?.gripState ?? formatNumber(actuators?.gripPosition, 0, " mm"),
  };
  return <Facts facts={facts} />;
}
