// A stretch of the past that the History screen shows.
import type { Schemas } from "../../api/types";

const MS_PER_MINUTE = 60_000;

/** Both ends are in milliseconds since the epoch. */
export type Period = { fromMs: number; toMs: number };

export function periodEndingAt(toMs: number, minutes: number): Period {
  return { fromMs: toMs - minutes * MS_PER_MINUTE, toMs };
}

/** From the request of an execution to its end, or to the present if it has not ended. */
export function periodOfExecution(
  execution: Schemas["Execution"],
  nowMs: number,
): Period {
  const fromMs = Date.parse(execution.requestedAt);
  if (execution.finishedAt) {
    return { fromMs, toMs: justAfter(execution.finishedAt) };
  }
  return { fromMs, toMs: Math.max(nowMs, justAfter(execution.lastUpdateAt)) };
}

/**
 * The next millisecond. Parsing drops a timestamp's microseconds, which would put it before the
 * event that it marks.
 */
export function justAfter(timestamp: string): number {
  return Date.parse(timestamp) + 1;
}

/** How far through the period a time is, from 0 to 100. */
export function percentThrough(period: Period, timeMs: number): number {
  return (100 * (timeMs - period.fromMs)) / (period.toMs - period.fromMs);
}

/** The time after `step` of `stepCount` equal parts of the period. */
export function timeAtStep(
  period: Period,
  step: number,
  stepCount: number,
): number {
  return period.fromMs + ((period.toMs - period.fromMs) * step) / stepCount;
}

export function toTimestamp(timeMs: number): string {
  return new Date(timeMs).toISOString();
}

/** The period as the API's query parameters. */
export function periodParams(period: Period): { from: string; to: string } {
  return { from: toTimestamp(period.fromMs), to: toTimestamp(period.toMs) };
}
