// What traffic control has to show on a map: closures and routes.

import { useThrottledValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { call } from "../api/client";
import { queryClient } from "../api/queries";
import type { Schemas } from "../api/types";
import { elementsOf } from "../map/elements";
import type { Position } from "../map/geometry";
import type { Floor } from "../map/useFloor";

/** The routes of a large fleet take longer to draw than a frame lasts. */
const REDRAW_INTERVAL_MS = 1500;
const ROUTE_KEPT_MS = 120_000;
const NO_LINES: Position[][] = [];

export function placeOfHold(hold: Schemas["TrafficHold"]): string {
  return hold.nodeId ?? hold.pathId ?? hold.zoneId ?? "";
}

/** A hold that has not begun by `atMs` closes nothing yet. */
export function heldIdsOf(
  traffic?: Schemas["TrafficOverview"],
  atMs = Date.now(),
): string[] {
  const holds =
    traffic?.holds.filter((hold) => Date.parse(hold.startTime) <= atMs) ?? [];
  const lockedIds = traffic?.teachLocks.flatMap((lock) => lock.nodeIds) ?? [];
  return [...holds.map(placeOfHold), ...lockedIds];
}

/** What each robot has still to drive on this floor. */
export function useRouteLines(
  traffic: Schemas["TrafficOverview"] | undefined,
  floor: Floor,
): Position[][] {
  const drivers = useThrottledValue(traffic, REDRAW_INTERVAL_MS)?.robots;
  const query = useQuery({
    queryKey: [
      "routes",
      floor.mapVersionId,
      floor.level?.name,
      drivers
        ?.map((driver) => `${driver.routeId} ${driver.currentNodeId}`)
        .join(),
    ],
    queryFn: () => fetchLines(drivers ?? [], floor),
    staleTime: "static",
    gcTime: 0,
    structuralSharing: false,
    placeholderData: keepPreviousData,
  });
  return query.data ?? NO_LINES;
}

async function fetchLines(
  drivers: Schemas["TrafficRobot"][],
  floor: Floor,
): Promise<Position[][]> {
  const routes = await Promise.all(
    drivers.map(({ routeId }) => (routeId ? fetchRoute(routeId) : undefined)),
  );
  const lines = drivers.flatMap((driver, index) =>
    linesAhead(routes[index], driver, floor),
  );
  // Many routes share a path, which is drawn once.
  return [...new Set(lines)];
}

/** A route never changes, so it is kept. */
export function fetchRoute(id: string): Promise<Schemas["Route"]> {
  return queryClient.fetchQuery({
    queryKey: ["route", id],
    queryFn: () => call("get", "/routes/{id}", { params: { id } }),
    staleTime: "static",
    gcTime: ROUTE_KEPT_MS,
  });
}

function linesAhead(
  route: Schemas["Route"] | undefined,
  driver: Schemas["TrafficRobot"],
  floor: Floor,
): Position[][] {
  const segments = route?.segments ?? [];
  const reached = segments.findLastIndex(
    (segment) => segment.toNodeId === driver.currentNodeId,
  );
  return linesOn(floor, segments.slice(reached + 1));
}

/** The paths of these segments, as far as they are on this floor. */
export function linesOn(
  floor: Floor,
  segments: Schemas["RouteSegment"][],
): Position[][] {
  const elements = elementsOf(floor);
  const lines: Position[][] = [];
  for (const { pathId } of segments) {
    const element = elements.get(pathId);
    if (element?.kind === "path") {
      lines.push(element.view.points ?? []);
    }
  }
  return lines;
}
