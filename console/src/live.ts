// The hub. Changes refresh the queries that they touch, and telemetry is kept outside React, for the map to draw.
import {
  HubConnectionBuilder,
  HubConnectionState,
  LogLevel,
} from "@microsoft/signalr";
import { useEffect, useState, useSyncExternalStore } from "react";
import { type Schemas, login, queries } from "./api";

const TOUCHES: Record<string, string[]> = {
  "task.status.changed": ["/tasks", "/routes"],
  "robot.session.updated": ["/robots"],
  "robot.alarm.event": ["/robots/{id}/alarms"],
  "robot.state.event": ["/robots/{id}/state"],
  "fleet.summary.updated": ["/fleet/summary", "/robots"],
  "traffic.overview.updated": ["/traffic"],
  "teach.mission.updated": ["/missions"],
  "teach.execution.updated": ["/executions"],
  "teach.session.updated": ["/teach"],
};
const IGNORED = [
  "fleet.summary.snapshot",
  "traffic.overview.snapshot",
  "robot.state.snapshot",
  "teach.session.snapshot",
  "teach.point.created",
];

export const telemetry = new Map<string, Schemas["RobotTelemetry"]>();
const hub = new HubConnectionBuilder()
  .withUrl("/hubs/realtime", {
    accessTokenFactory: () => login?.accessToken ?? "",
  })
  .configureLogging(LogLevel.None)
  .build();
const listeners = new Set<() => void>();
const stale = new Set<string>();
/** Groups as "Robot ID" or "TeachSession ID": the lists that screens want, and what the hub was asked for. */
const wanted = new Set<string[]>();
const joined = new Set<string>();
let linked: boolean | null = null;

/** Joins and leaves only what has changed. A join that failed is tried again at the next call. */
function settleGroups(): void {
  if (!linked) return;
  const groups = new Set([...wanted].flat());
  const invoke = (verb: string, group: string) => {
    const [kind, id] = group.split(" ");
    return hub.invoke(verb + kind, id);
  };
  for (const group of joined)
    if (!groups.has(group) && joined.delete(group))
      invoke("Leave", group).catch(() => {});
  for (const group of groups) {
    if (joined.has(group)) continue;
    joined.add(group);
    invoke("Join", group).catch(
      (error: Error) =>
        /not_found|malformed/.test(error.message) || joined.delete(group),
    );
  }
}

function setLinked(value: boolean): void {
  linked = value;
  listeners.forEach((listener) => listener());
}

async function connect(): Promise<void> {
  try {
    if (hub.state === HubConnectionState.Disconnected) await hub.start();
    await Promise.all([hub.invoke("JoinFleet"), hub.invoke("JoinMissions")]);
    setLinked(true);
  } catch {
    setLinked(false);
    setTimeout(connect, 1000);
  }
  void queries.invalidateQueries();
}

export function goLive(): void {
  for (const [topic, paths] of Object.entries(TOUCHES))
    hub.on(topic, () => paths.forEach((path) => stale.add(path)));
  for (const topic of IGNORED) hub.on(topic, () => {});
  for (const topic of ["robot.telemetry.snapshot", "robot.telemetry.updated"]) {
    hub.on(
      topic,
      ({ payload }: { payload: Schemas["RobotTelemetry"] }) =>
        void telemetry.set(payload.robotId, payload),
    );
  }
  hub.onclose(() => {
    joined.clear();
    setLinked(false);
    void connect();
  });
  addEventListener("offline", () => void hub.stop());
  // Many changes at once make one request.
  setInterval(() => {
    settleGroups();
    const paths = [...stale];
    stale.clear();
    if (paths.length)
      void queries.invalidateQueries(
        {
          predicate: ({ queryKey }) =>
            paths.some((path) => String(queryKey[0]).startsWith(path)),
        },
        { cancelRefetch: false },
      );
  }, 400);
  void connect();
}

/** `null` until the first attempt has ended. */
export function useLinked(): boolean | null {
  return useSyncExternalStore(
    (listener) => {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    () => linked,
  );
}

export function useGroups(kind: "Robot" | "TeachSession", ids: string[]): void {
  const key = JSON.stringify(ids.filter(Boolean).map((id) => `${kind} ${id}`));
  useEffect(() => {
    const groups: string[] = JSON.parse(key);
    wanted.add(groups);
    settleGroups();
    return () => void wanted.delete(groups);
  }, [key]);
}

export function useTelemetry(
  robotId: string,
): Schemas["RobotTelemetry"] | undefined {
  const [, setSeen] = useState<unknown>();
  useEffect(() => {
    const timer = setInterval(() => setSeen(telemetry.get(robotId)), 100);
    return () => clearInterval(timer);
  }, [robotId]);
  return telemetry.get(robotId);
}
