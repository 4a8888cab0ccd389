// The live map with its robots, holds and traffic incidents. A click on a robot selects it.
import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { type Position, nearestWithin } from "../../map/geometry";
import { MapPicker } from "../../map/MapPicker";
import { MapView } from "../../map/MapView";
import { liveMarkers } from "../../map/markers";
import { NO_MAP, type ShownMap } from "../../map/useShownMap";
import { Card } from "../../ui/Card";
import { FleetSummary } from "./FleetSummary";

type Traffic = Schemas["TrafficOverview"];

type LiveMapCardProps = {
  shownMap: ShownMap;
  /** The robots that are on that map. */
  robots: Schemas["Robot"][];
  selectedRobotId: string | undefined;
};

export function LiveMapCard({
  shownMap,
  robots,
  selectedRobotId,
}: LiveMapCardProps): ReactNode {
  const [, navigate] = useLocation();

  const trafficParams =
    shownMap.id === NO_MAP ? null : { mapVersionId: shownMap.id };
  const traffic = useResource("/traffic/overview", trafficParams).data;
  const routeId = traffic && shownRouteId(traffic, selectedRobotId);
  const route = useResource(
    "/routes/{id}",
    routeId ? { id: routeId } : null,
  ).data;

  function selectRobotAt(position: Position, hitRadiusMeters: number): void {
    const hit = nearestWithin(liveMarkers(robots), position, hitRadiusMeters);
    navigate(`/fleet/${hit?.robotId ?? ""}`);
  }

  return (
    <Card title="Fleet" toolbar={<MapPicker shownMap={shownMap} />}>
      <FleetSummary />
      {traffic?.incidents.map((incident) => (
        <IncidentBanner key={incident.incidentId} incident={incident} />
      ))}
      <MapView
        layout={shownMap.layout}
        getMarkers={() => liveMarkers(robots)}
        selectedId={selectedRobotId}
        routes={route?.segments.map((segment) => segment.checkpoints)}
        heldIds={traffic && heldElementIds(traffic)}
        onPick={selectRobotAt}
      />
    </Card>
  );
}

type IncidentBannerProps = { incident: Schemas["TrafficIncident"] };

function IncidentBanner({ incident }: IncidentBannerProps): ReactNode {
  const blockers = incident.blockedBy.join(", ") || "a hold";
  return (
    <p className="banner warn">
      {incident.robotId} has no way on from {incident.nodeName}. In its way:{" "}
      {blockers}.
    </p>
  );
}

/** The selected robot's route or, if none is selected, that of the first robot which has one. */
function shownRouteId(
  traffic: Traffic,
  selectedRobotId: string | undefined,
): string | null | undefined {
  const robotsWithRoute = traffic.robots.filter((robot) => robot.routeId);
  if (selectedRobotId === undefined) {
    return robotsWithRoute[0]?.routeId;
  }
  return robotsWithRoute.find((robot) => robot.robotId === selectedRobotId)
    ?.routeId;
}

/** The nodes and paths that a hold or a teach session has closed. */
function heldElementIds(traffic: Traffic): string[] {
  const ids: string[] = [];
  for (const hold of traffic.holds) {
    const elementId = hold.nodeId ?? hold.pathId;
    if (elementId) {
      ids.push(elementId);
    }
  }
  for (const lock of traffic.teachLocks) {
    ids.push(...lock.nodeIds);
  }
  return ids;
}
