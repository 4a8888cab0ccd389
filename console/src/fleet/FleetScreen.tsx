// The floor as it is now, with a panel for whatever is selected on it.

import { type ReactNode, useMemo } from "react";

import { useAllItems, useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { useGroupSubscription } from "../live/groups";
import { elementAt, elementsOf } from "../map/elements";
import { type Position, nearestWithin } from "../map/geometry";
import { Legend } from "../map/Legend";
import { MapView } from "../map/MapView";
import { liveMarkers } from "../map/markers";
import { LevelPicker, isOnLevel, useFloor } from "../map/useFloor";
import { useMapLayout } from "../map/useMapLayout";
import {
  chooseMap,
  mapOptions,
  robotsOn,
  usePublishedMaps,
} from "../map/useMaps";
import { RobotPanel } from "../robots/RobotPanel";
import { NewTaskButton } from "../tasks/NewTaskButton";
import { PageHeading, Workspace } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { Picker } from "../ui/Picker";
import { useUrlState } from "../ui/url";
import { DevicesSection } from "./DevicesSection";
import { FirstSteps } from "./FirstSteps";
import { currentGrants } from "./grants";
import { HoldsSection } from "./HoldsSection";
import { PlacePanel } from "./PlacePanel";
import { RobotList } from "./RobotList";
import { RouteSection } from "./RouteSection";
import { heldIdsOf, linesOn, useRouteLines } from "./traffic";

const NO_MAP = { value: "none", label: "Robots on no map" };

export function FleetScreen(): ReactNode {
  const [pickedMapId] = useUrlState("map");
  const [simulationId] = useUrlState("simulation");
  const [routeId] = useUrlState("route");
  const [selectedId, select] = useUrlState("selected");

  const maps = usePublishedMaps();
  const fleet = useFleet(simulationId);
  const map =
    pickedMapId === NO_MAP.value
      ? undefined
      : chooseMap(maps, pickedMapId, fleet);
  const layout = useMapLayout(map?.mapVersionId);
  const floor = useFloor(layout);
  const shownRobots = robotsOn(map, maps, fleet).filter((robot) =>
    isOnLevel(robot, floor.level),
  );
  useGroupSubscription(
    "Robot",
    shownRobots.map((robot) => robot.robotId),
  );

  const traffic = useResource(
    "/traffic/overview",
    map ? { mapVersionId: map.mapVersionId, simSessionId: simulationId } : null,
  ).data;
  const routes = useRouteLines(traffic, floor);
  const pickedRoute = useResource(
    "/routes/{id}",
    routeId ? { id: routeId } : null,
  ).data;
  const pickedLines = useMemo(
    () => pickedRoute && linesOn(floor, pickedRoute.segments),
    [floor, pickedRoute],
  );
  const selectedRobot = fleet.find((robot) => robot.robotId === selectedId);
  const selectedElement = elementsOf(layout).get(selectedId);

  function pick(position: Position, radiusMeters: number): void {
    const marker = nearestWithin(
      liveMarkers(shownRobots),
      position,
      radiusMeters,
    );
    select(
      marker?.robotId ?? elementAt(floor, position, radiusMeters)?.id ?? "",
    );
  }

  const actions = (
    <>
      <Picker
        label="Map"
        name="map"
        options={[...mapOptions(maps), NO_MAP]}
        fallback={map?.mapVersionId ?? NO_MAP.value}
      />
      <LevelPicker floor={floor} />
      {!simulationId && <NewTaskButton />}
    </>
  );
  const main = (
    <>
      <PageHeading title="Fleet" actions={actions} />
      {simulationId && (
        <Notice tone="active">These are the robots of a simulation.</Notice>
      )}
      <MapView
        floor={floor}
        getMarkers={() => liveMarkers(shownRobots)}
        getGrants={currentGrants}
        routes={routes}
        pickedLines={pickedLines}
        heldIds={heldIdsOf(traffic)}
        selectedId={selectedId}
        onPick={pick}
      />
      <Legend activities={shownRobots.map((robot) => robot.activity)} />
    </>
  );

  return (
    <Workspace main={main}>
      {!simulationId && <FirstSteps />}
      {selectedRobot && <RobotPanel key={selectedId} robot={selectedRobot} />}
      {selectedElement && (
        <PlacePanel
          key={selectedId}
          element={selectedElement}
          layout={layout}
        />
      )}
      {pickedRoute && <RouteSection route={pickedRoute} />}
      <RobotList robots={fleet} />
      {map && <HoldsSection layout={layout} traffic={traffic} />}
      <DevicesSection devices={layout.devices} />
    </Workspace>
  );
}

/** The real robots, or else those of one simulation. They are never shown together. */
function useFleet(simulationId: string): Schemas["Robot"][] {
  const simulation = useResource(
    "/sim/sessions/{id}",
    simulationId ? { id: simulationId } : null,
  ).data;
  const robots = useAllItems("/robots", {
    simulated: simulationId !== "",
    retired: false,
  }).data;
  const simulatedIds = simulation?.robotIds;

  return useMemo(() => {
    const ids = new Set(simulatedIds);
    return (
      robots?.filter((robot) => !simulationId || ids.has(robot.robotId)) ?? []
    );
  }, [robots, simulationId, simulatedIds]);
}
