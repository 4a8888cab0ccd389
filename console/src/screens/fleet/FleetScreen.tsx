// The Fleet screen: the live map, the open tasks, the list of robots, and the robot that is
// selected.
import type { ReactNode } from "react";
import { useAllItems } from "../../api/queries";
import { useGroupSubscription } from "../../live/groups";
import { isOnMap, useShownMap } from "../../map/useShownMap";
import { LiveMapCard } from "./LiveMapCard";
import { RobotCard } from "./RobotCard";
import { RobotListCard } from "./RobotListCard";
import { TasksCard } from "./TasksCard";

type FleetScreenProps = { id?: string };

export function FleetScreen({
  id: selectedRobotId,
}: FleetScreenProps): ReactNode {
  const robotsQuery = useAllItems("/robots");
  const robots = robotsQuery.data ?? [];
  const shownMap = useShownMap(robots);
  const robotsOnMap = robots.filter((robot) => isOnMap(robot, shownMap.id));

  // The selected robot may be on another map, and its card needs telemetry too.
  const watchedIds = new Set(robotsOnMap.map((robot) => robot.robotId));
  if (selectedRobotId) {
    watchedIds.add(selectedRobotId);
  }
  useGroupSubscription("Robot", [...watchedIds]);

  return (
    <>
      <div>
        <LiveMapCard
          shownMap={shownMap}
          robots={robotsOnMap}
          selectedRobotId={selectedRobotId}
        />
        <TasksCard
          mapVersionId={shownMap.id}
          points={shownMap.layout.points}
          robots={robotsOnMap}
        />
      </div>
      <div>
        {selectedRobotId && (
          <RobotCard key={selectedRobotId} robotId={selectedRobotId} />
        )}
        <RobotListCard robotsQuery={robotsQuery} />
      </div>
    </>
  );
}
