// Loads a robot's state at evenly spaced moments of a period.
import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { type Period, justAfter, timeAtStep, toTimestamp } from "./period";

/** There is a sample at both ends of each interval. */
const INTERVAL_COUNT = 40;

export type StateSample = { timeMs: number; state: Schemas["RobotState"] };

export function useStateSamples(
  robotId: string,
  period: Period,
): UseQueryResult<StateSample[]> {
  return useQuery({
    queryKey: ["plots", robotId, period],
    queryFn: () => fetchSamples(robotId, period),
    // The past does not change, so not even an invalidation fetches it again.
    staleTime: "static",
  });
}

async function fetchSamples(
  robotId: string,
  period: Period,
): Promise<StateSample[]> {
  // A robot has no state before its first event.
  const events = await call("get", "/robots/{id}/events", {
    params: { id: robotId, limit: 1 },
  });
  const knownSinceMs = justAfter(events.items[0].recordedAt);

  const requests: Promise<StateSample>[] = [];
  for (let step = 0; step <= INTERVAL_COUNT; step++) {
    const timeMs = timeAtStep(period, step, INTERVAL_COUNT);
    if (timeMs > knownSinceMs) {
      requests.push(fetchSample(robotId, timeMs));
    }
  }
  return Promise.all(requests);
}

async function fetchSample(
  robotId: string,
  timeMs: number,
): Promise<StateSample> {
  const state = await call("get", "/robots/{id}/state", {
    params: { id: robotId, asOf: toTimestamp(timeMs) },
  });
  return { timeMs, state };
}
