// The floor as it was at any moment, with its closures, and what went wrong around then.

import { Anchor, Group } from "@mantine/core";
import { useThrottledValue } from "@mantine/hooks";
import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { heldIdsOf } from "../fleet/traffic";
import { MapView } from "../map/MapView";
import type { Marker } from "../map/markers";
import { LevelPicker, isOnLevel, useFloor } from "../map/useFloor";
import { useMapLayout } from "../map/useMapLayout";
import {
  chooseMap,
  mapOptions,
  robotsOn,
  usePublishedMaps,
} from "../map/useMaps";
import { TaskTitle } from "../tasks/TaskTitle";
import { NO_VALUE, formatTime, toTimestamp } from "../ui/format";
import { Link, PageHeading, Section, Workspace } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Picker } from "../ui/Picker";
import { Status } from "../ui/Status";
import { type Column, statusColumn, pickColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { ListTable } from "../ui/table/ListTable";
import { setUrlState, useUrlState } from "../ui/url";
import { type Period, periodParams, usePeriod } from "./period";
import { PeriodInputs } from "./PeriodInputs";
import { Playback, goTo } from "./Playback";
import { RobotMessages } from "./RobotMessages";
import { RobotPast } from "./RobotPast";

/** Dragging the slider asks for no more moments than one in this long. */
const ASKING_INTERVAL_MS = 250;

type PastRobot = Schemas["RobotAtMoment"];

const ROBOT_COLUMNS: Column<PastRobot>[] = [
  pickColumn(
    "Robot",
    (robot) => robot.robotId,
    (robot) =>
      setUrlState({ robot: robot.robotId, map: null, level: robot.level }),
  ),
  statusColumn("Activity", (robot) => robot.activity),
  {
    header: "Task",
    cell: ({ task }) =>
      task ? (
        <>
          <Link to={`/tasks/${task.taskId}`}>
            <TaskTitle task={task} />
          </Link>{" "}
          <Status state={task.status} />
        </>
      ) : (
        NO_VALUE
      ),
  },
];

export function HistoryScreen(): ReactNode {
  const { atMs, ...period } = usePeriod();
  const [pickedMapId] = useUrlState("map");
  const [robotId] = useUrlState("robot");
  const asOf = toTimestamp(useThrottledValue(atMs, ASKING_INTERVAL_MS));

  const fleetQuery = useResource(
    "/fleet/state",
    { asOf },
    { neverChanges: true },
  );
  const robots = fleetQuery.data?.robots ?? [];
  const maps = usePublishedMaps();
  const map = mapToShow(maps, pickedMapId, robots, robotId);
  const existingMapId =
    map && Date.parse(map.createdAt) < Date.parse(asOf)
      ? map.mapVersionId
      : undefined;
  const floor = useFloor(useMapLayout(existingMapId, asOf));
  const traffic = useResource(
    "/traffic/overview",
    existingMapId ? { mapVersionId: existingMapId, asOf } : null,
    { neverChanges: true },
  ).data;
  const markers = robotsOn(map, maps, robots)
    .filter((robot) => isOnLevel(robot, floor.level))
    .flatMap(markerOf);

  const main = (
    <>
      <PageHeading title="History" />
      <Group gap={6} align="end">
        <PeriodInputs from={period.fromMs} to={period.toMs} />
        {map && (
          <Picker
            label="Map"
            name="map"
            options={mapOptions(maps)}
            fallback={map.mapVersionId}
          />
        )}
        <LevelPicker floor={floor} />
      </Group>
      {fleetQuery.data?.telemetryExpired && (
        <Notice tone="warn">
          The telemetry of this moment has expired, so positions may be older.
        </Notice>
      )}
      <MapView
        floor={floor}
        getMarkers={() => markers}
        heldIds={heldIdsOf(traffic, atMs)}
        selectedId={robotId}
      />
      <Playback {...period} atMs={atMs} />
    </>
  );

  return (
    <Workspace main={main}>
      {robotId && (
        <RobotPast
          key={robotId}
          robotId={robotId}
          period={period}
          atMs={atMs}
        />
      )}
      {robotId && <RobotMessages robotId={robotId} period={period} />}
      <Section title="Robots then">
        <Loaded query={fleetQuery}>
          {() => (
            <DataTable
              name="robots"
              sortedBy="Robot"
              rows={robots}
              columns={ROBOT_COLUMNS}
              idOf={(robot) => robot.robotId}
              emptyText="There was no robot."
            />
          )}
        </Loaded>
      </Section>
      <Incidents period={period} />
    </Workspace>
  );
}

/** The map that was picked, or else the version that the chosen robot or any other was on then. */
function mapToShow(
  maps: Schemas["MapVersion"][],
  pickedId: string,
  robots: PastRobot[],
  robotId: string,
): Schemas["MapVersion"] | undefined {
  const chosen = robots.find((robot) => robot.robotId === robotId);
  if (!pickedId && chosen && !chosen.mapVersionId) {
    return undefined;
  }
  const onAMap = chosen ?? robots.find((robot) => robot.mapVersionId);
  return chooseMap(maps, pickedId || (onAMap?.mapVersionId ?? ""), robots);
}

function Incidents({ period }: { period: Period }): ReactNode {
  const columns: Column<Schemas["Alert"]>[] = [
    {
      header: "Time",
      value: (alert) => alert.raisedAt,
      cell: ({ raisedAt }) => (
        <Anchor
          component="button"
          ta="left"
          onClick={() => goTo(period, Date.parse(raisedAt))}
        >
          {formatTime(raisedAt)}
        </Anchor>
      ),
    },
    {
      header: "What",
      value: (alert) => alert.message,
      cell: (alert) => (
        <>
          {alert.message}{" "}
          {alert.taskId && <Link to={`/history/${alert.taskId}`}>Trace</Link>}
        </>
      ),
    },
  ];
  return (
    <Section title="What went wrong">
      <ListTable
        name="incidents"
        path="/alerts"
        params={periodParams(period)}
        columns={columns}
        idOf={(alert) => alert.alertId}
        emptyText="No alert was raised in this period."
      />
    </Section>
  );
}

function markerOf(robot: PastRobot): Marker[] {
  const { pose, robotId, activity, footprint, isLoaded } = robot;
  if (!pose || robot.isOffFloor) {
    return [];
  }
  const headingRad = pose.headingRad ?? 0;
  return [
    {
      robotId,
      x: pose.x,
      y: pose.y,
      headingRad,
      activity,
      footprint,
      isLoaded,
    },
  ];
}
