// Replays a period: the fleet on its map at any moment, with one robot's plots and exports.
import { type ReactNode, useState } from "react";
import type { Schemas } from "../../api/types";
import { MapPicker } from "../../map/MapPicker";
import { MapView } from "../../map/MapView";
import type { Marker } from "../../map/markers";
import { isOnMap, useShownMap } from "../../map/useShownMap";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { formatNumber, formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Select } from "../../ui/Select";
import { type Column, Table } from "../../ui/Table";
import { ExportButtons } from "./ExportButtons";
import { IncidentMarks } from "./IncidentMarks";
import type { Period } from "./period";
import { PlaybackButtons, PlaybackSlider } from "./PlaybackControls";
import { RobotPlots } from "./RobotPlots";
import { useFleetStateAt } from "./useFleetStateAt";
import { usePlayback } from "./usePlayback";

type PastRobot = Schemas["RobotAtMoment"];

const ROBOT_COLUMNS: Column<PastRobot>[] = [
  { header: "Robot", cell: (robot) => robot.name },
  {
    header: "Mode",
    cell: (robot) => (robot.connected ? robot.state.mode : "OFFLINE"),
  },
  {
    header: "Position",
    cell: ({ pose }) =>
      `${formatNumber(pose?.x, 2)}, ${formatNumber(pose?.y, 2)}`,
  },
  { header: "Task", cell: ({ task }) => task && <Badge>{task.status}</Badge> },
];

type TimelineProps = {
  period: Period;
  /** If the period is that of an execution, its robot and that robot's map are shown first. */
  executionRobotId: string | null | undefined;
};

export function Timeline({
  period,
  executionRobotId,
}: TimelineProps): ReactNode {
  const playback = usePlayback(period);
  const fleetQuery = useFleetStateAt(playback.timeMs);
  const [pickedRobotId, setPickedRobotId] = useState(executionRobotId);

  const fleet = fleetQuery.data;
  const robots = fleet?.robots ?? [];
  const robotIds = robots.map((robot) => robot.robotId);
  const robotId = pickedRobotId ?? robotIds.at(0);

  const robotsOfInterest = executionRobotId
    ? robots.filter((robot) => robot.robotId === executionRobotId)
    : robots;
  const shownMap = useShownMap(robotsOfInterest);

  return (
    <div>
      <Card title="History" toolbar={<MapPicker shownMap={shownMap} />}>
        <p className="banner warn">
          This is the past: {formatTime(fleet?.asOf ?? playback.timeMs)}.{" "}
          {fleet?.telemetryExpired && "Its telemetry has expired."}
        </p>
        <MapView
          layout={shownMap.layout}
          getMarkers={() => markersOnMap(robots, shownMap.id)}
          selectedId={robotId}
        />
        <IncidentMarks period={period} />
        <PlaybackSlider period={period} playback={playback} />
        <div className="row">
          <PlaybackButtons playback={playback} />
          {robotId && (
            <>
              <Select
                label="Robot"
                value={robotId}
                onChange={setPickedRobotId}
                options={robotIds}
              />
              <ExportButtons robotId={robotId} period={period} />
            </>
          )}
        </div>
        {robotId && (
          <RobotPlots
            robotId={robotId}
            period={period}
            cursorMs={playback.timeMs}
          />
        )}
        <Loaded query={fleetQuery}>
          {() => (
            <Table
              rows={robots}
              columns={ROBOT_COLUMNS}
              emptyText="No robot was known then."
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}

function markersOnMap(robots: PastRobot[], mapVersionId: string): Marker[] {
  const markers: Marker[] = [];
  for (const robot of robots) {
    if (robot.pose && isOnMap(robot, mapVersionId)) {
      markers.push({
        robotId: robot.robotId,
        x: robot.pose.x,
        y: robot.pose.y,
        headingRad: robot.pose.headingRad ?? 0,
        isOffline: !robot.connected,
      });
    }
  }
  return markers;
}
