// What traffic control has to show on a map: closures and routes.

import { useQueries } from "@tanstack/react-query";
import { useMemo } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { elementsOf } from "../map/elements";
import type { Position } from "../map/geometry";
import type { Floor } from "../map/useFloor";

const KEPT_UNUSED_MS = 5000;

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

/** What each robot has still to drive on this floor. A route never changes, so it is read once. */
export function useRouteLines(
  traffic: Schemas["TrafficOverview"] | undefined,
  floor: Floor,
): Position[][] {
  const drivers = traffic?.robots.filter((robot) => robot.routeId) ?? [];
  const queries = drivers.map(({ routeId }) => ({
    queryKey: ["route", routeId],
    queryFn: (): Promise<Schemas["Route"]> =>
      call("get", "/routes/{id}", { params: { id: routeId } }),
    staleTime: "static" as const,
    gcTime: KEPT_UNUSED_MS,
  }));
  const routes = useQueries({ queries, combine: answersOf });

  return useMemo(
    () =>
      drivers.flatMap((driver, index) =>
        linesAhead(routes[index], driver, floor),
      ),
    [routes, traffic, floor],
  );
}

function answersOf(
  results: { data?: Schemas["Route"] }[],
): (Schemas["Route"] | undefined)[] {
  return results.map((result) => result.data);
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
  const elements = elementsOf(floor);

  const lines: Position[][] = [];
  for (const { pathId } of segments.slice(reached + 1)) {
    const element = elements.get(pathId);
    if (element?.kind === "path") {
      lines.push(element.view.points ?? []);
    }
  }
  return lines;
}
