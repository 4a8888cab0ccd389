// Turns the hub's messages into refetches. A message only marks paths as stale, so many changes at
// once make one request.
import type { Query } from "@tanstack/react-query";
import { queryClient } from "../api/queries";
import { hub } from "./connection";

/** For each topic, how the paths begin whose answers it makes stale. */
const PATH_PREFIXES_BY_TOPIC: Record<string, string[]> = {
  "task.status.changed": ["/tasks", "/robots"],
  "robot.session.updated": ["/robots"],
  "alert.changed": ["/alerts", "/robots"],
  "robot.alarm.event": ["/robots/{id}/alarms", "/fleet/alarms"],
  "robot.state.event": ["/robots"],
  "fleet.summary.updated": ["/fleet/summary", "/robots"],
  "traffic.overview.updated": ["/traffic"],
  "teach.mission.updated": ["/missions"],
  "teach.execution.updated": ["/executions"],
  "teach.session.updated": ["/teach"],
};

/** These need no refetch, but the SignalR client expects a handler for every topic. */
const IGNORED_TOPICS = [
  "fleet.summary.snapshot",
  "traffic.overview.snapshot",
  "robot.state.snapshot",
  "teach.session.snapshot",
  "teach.point.created",
  "replay.event",
];

const stalePrefixes = new Set<string>();

export function listenForChanges(): void {
  for (const [topic, prefixes] of Object.entries(PATH_PREFIXES_BY_TOPIC)) {
    hub.on(topic, () => markStale(prefixes));
  }
  for (const topic of IGNORED_TOPICS) {
    hub.on(topic, () => {});
  }
}

/**
 * Refetches what has become stale since the last call. A request that is under way is left to
 * finish.
 */
export function refetchStaleQueries(): void {
  if (stalePrefixes.size === 0) {
    return;
  }
  const prefixes = [...stalePrefixes];
  stalePrefixes.clear();

  function isStale(query: Query): boolean {
    const path = String(query.queryKey[0]);
    return prefixes.some((prefix) => path.startsWith(prefix));
  }
  void queryClient.invalidateQueries(
    { predicate: isStale },
    { cancelRefetch: false },
  );
}

export function markEverythingStale(): void {
  if (!document.hidden) {
    markStale([""]);
  }
}

function markStale(prefixes: string[]): void {
  for (const prefix of prefixes) {
    stalePrefixes.add(prefix);
  }
}
