// A robot's live pose, speed, battery and actuator positions.
import type { ReactNode } from "react";
import { useTelemetry } from "../live/telemetry";
import { formatNumber } from "../ui/format";
import { ValueList } from "../ui/ValueList";

type RobotReadingsProps = { robotId: string };

export function RobotReadings({ robotId }: RobotReadingsProps): ReactNode {
  const telemetry = useTelemetry(robotId);
  const { pose, actuators, battery, motion } = telemetry ?? {};
  const headingDeg = pose && (pose.headingRad * 180) / Math.PI;

  const readings = {
    X: formatNumber(pose?.x, 2, " m"),
    Y: formatNumber(pose?.y, 2, " m"),
    Heading: formatNumber(headingDeg, 0, "°"),
    Speed: formatNumber(motion?.currentLinearVel, 2, " m/s"),
    Battery: formatNumber(battery?.batteryPct, 0, "%"),
    Hoist: formatNumber(actuators?.hoistPosition, 0, " mm"),
    Telescope: formatNumber(actuators?.telescopePosition, 0, " mm"),
    Rotate: formatNumber(actuators?.rotatePosition, 0, "°"),
    Grip:
      actuators?.gripState ?? formatNumber(actuators?.gripPosition, 0, " mm"),
  };
  return <ValueList valuesByLabel={readings} />;
}
