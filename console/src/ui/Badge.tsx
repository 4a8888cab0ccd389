// A status word, coloured by what it means.
import type { ReactNode } from "react";

/** The keys are CSS classes. Any other word is grey. */
const STATUSES_BY_TONE = {
  good: [
    "RUNNING",
    "DONE",
    "COMPLETED",
    "PUBLISHED",
    "LIVE",
    "OK",
    "APPLIED",
    "SAVED",
    "ACTIVE",
  ],
  bad: ["FAILED", "ERROR", "DENIED", "REJECTED", "CRITICAL", "DISABLED"],
  warn: ["WARN", "WARNING", "PAUSED", "RECORDING", "REBUILDING", "PENDING"],
};

type BadgeProps = { children: string };

export function Badge({ children: status }: BadgeProps): ReactNode {
  return <span className={`badge ${toneOf(status)}`}>{status}</span>;
}

function toneOf(status: string): string {
  for (const [tone, statuses] of Object.entries(STATUSES_BY_TONE)) {
    if (statuses.includes(status)) {
      return tone;
    }
  }
  return "";
}
