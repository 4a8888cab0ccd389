// The stretch of the past that History shows, and the moment within it. Both are in the URL.

import { useState } from "react";

import { serverNowMs } from "../api/serverClock";
import { toTimestamp } from "../ui/format";
import { pathWith, useUrlState } from "../ui/url";

const USUAL_LENGTH_MS = 15 * 60_000;
const SHORTEST_LENGTH_MS = 1000;
/** What ends in one commit is stamped a little before it is recorded. */
const END_MARGIN_MS = 1000;

/** In milliseconds since the epoch. */
export type Period = { fromMs: number; toMs: number };

/** It never reaches into the future. With no end in the URL, it ends when the screen was opened. */
export function usePeriod(): Period & { atMs: number } {
  const [from] = useUrlState("from");
  const [to] = useUrlState("to");
  const [at] = useUrlState("at");
  const nowMs = usePresent(from + to);

  const toMs = Math.min(Date.parse(to) || nowMs, nowMs);
  const fromMs = Math.min(
    Date.parse(from) || toMs - USUAL_LENGTH_MS,
    toMs - SHORTEST_LENGTH_MS,
  );
  const atMs = Math.max(fromMs, Math.min(Date.parse(at) || toMs, toMs));
  return { fromMs, toMs, atMs };
}

/** The time at which `choice` last changed. */
function usePresent(choice: string): number {
  const present = { choice, nowMs: Math.floor(serverNowMs() ?? Date.now()) };
  const [noted, note] = useState(present);
  if (noted.choice !== choice) {
    note(present);
  }
  return noted.nowMs;
}

type Subject = { robotId?: string | null; mapVersionId?: string | null };

export function pathToPeriod(
  from: string,
  end: string | null | undefined,
  { robotId, mapVersionId }: Subject,
): string {
  const to = end && toTimestamp(Date.parse(end) + END_MARGIN_MS);
  return pathWith("/history", {
    from: toTimestamp(from),
    to,
    robot: robotId,
    map: mapVersionId,
  });
}

export function periodParams({ fromMs, toMs }: Period): {
  from: string;
  to: string;
} {
  return { from: toTimestamp(fromMs), to: toTimestamp(toMs) };
}
