// One teach session: the robot on its map, the controls that drive it, and the points captured so
// far.
import type { ReactNode } from "react";
import { useAllItems, useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { useGroupSubscription } from "../../live/groups";
import type { Position } from "../../map/geometry";
import { MapView } from "../../map/MapView";
import { liveMarkers } from "../../map/markers";
import { useMapLayout } from "../../map/useMapLayout";
import { RobotReadings } from "../../robot/RobotReadings";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { DriveCard } from "./DriveCard";
import { PointsCard } from "./PointsCard";

type SessionViewProps = { session: Schemas["TeachSession"] };

export function SessionView({ session }: SessionViewProps): ReactNode {
  const { teachSessionId, robotId, status } = session;
  const pointsQuery = useAllItems("/teach/sessions/{id}/points", {
    id: teachSessionId,
  });
  const robot = useResource("/robots/{id}", { id: robotId }).data;
  const layout = useMapLayout(session.mapVersionId);
  useGroupSubscription("Robot", [robotId]);
  useGroupSubscription("TeachSession", [teachSessionId]);

  const shownRobots = robot ? [robot] : [];
  const taughtRoute = positionsOf(pointsQuery.data ?? []);

  return (
    <>
      <div>
        <Card title={`Teaching ${robotId}`} toolbar={<Badge>{status}</Badge>}>
          {session.errorMessage && (
            <p className="banner bad">{session.errorMessage}</p>
          )}
          <MapView
            layout={layout}
            getMarkers={() => liveMarkers(shownRobots)}
            routes={[taughtRoute]}
          />
          <RobotReadings robotId={robotId} />
        </Card>
      </div>
      <div>
        {status !== "SAVED" && <DriveCard session={session} />}
        <PointsCard session={session} pointsQuery={pointsQuery} />
      </div>
    </>
  );
}

/** A point that was captured without a pose is left out. */
function positionsOf(points: Schemas["TeachPoint"][]): Position[] {
  return points
    .map((point) => point.snapshot.pose)
    .filter((pose) => pose != null);
}
