// How far each robot may drive. A grant lasts for a moment, so it is kept outside React, and asked
// for only while a map draws it.

import { call } from "../api/client";
import { queryClient } from "../api/queries";
import type { Schemas } from "../api/types";
import type { Position } from "../map/geometry";
import { fetchRoute } from "./traffic";

const ASKING_INTERVAL_MS = 500;
/** A grant lapses after this long, so an older answer says nothing. */
const GRANT_LIFETIME_MS = 2000;
/** A robot is no farther than this from the end of its grant. */
const MOST_SEGMENTS = 12;
const QUERY_KEY = ["grants"];

/** By robot, a line that begins somewhere behind it and ends where it has to stop. */
export type GrantedLines = Map<string, Position[]>;

const NO_GRANTS: GrantedLines = new Map();
let askedAtMs = 0;

export function currentGrants(): GrantedLines {
  if (Date.now() - askedAtMs > ASKING_INTERVAL_MS) {
    askedAtMs = Date.now();
    void queryClient.prefetchQuery({
      queryKey: QUERY_KEY,
      queryFn: fetchGrantedLines,
      structuralSharing: false,
    });
  }
  const answer = queryClient.getQueryState<GrantedLines>(QUERY_KEY);
  return answer?.data && Date.now() - answer.dataUpdatedAt < GRANT_LIFETIME_MS
    ? answer.data
    : NO_GRANTS;
}

async function fetchGrantedLines(): Promise<GrantedLines> {
  const { routes, bases } = await call("get", "/traffic/grants");
  const routeLines = await Promise.all(routes.map(fetchLineOf));

  const lines: GrantedLines = new Map();
  routes.forEach(({ robotId }, index) => lines.set(robotId, routeLines[index]));
  bases.forEach(({ robotId, points }) => lines.set(robotId, points));
  return lines;
}

async function fetchLineOf({
  routeId,
  grantedSegments,
}: Schemas["RouteGrant"]): Promise<Position[]> {
  // A new route is granted before it is stored.
  const route = await fetchRoute(routeId).catch(() => undefined);
  const granted = route?.segments.slice(0, grantedSegments) ?? [];
  return granted
    .slice(-MOST_SEGMENTS)
    .flatMap(({ checkpoints }) => checkpoints);
}
