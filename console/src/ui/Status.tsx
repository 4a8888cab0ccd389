// A state in words and in colour. The same state looks the same on every screen.

import type { ReactNode } from "react";

import { inWords } from "./format";

export type Tone = "neutral" | "active" | "good" | "warn" | "bad";

const STATES_BY_TONE: Record<Tone, string[]> = {
  neutral: [],
  active: [
    "RUNNING",
    "WORKING",
    "ASSIGNED",
    "RECORDING",
    "PLAYING",
    "TEACHING",
    "REBUILDING",
    "PENDING",
  ],
  good: [
    "COMPLETED",
    "DONE",
    "PUBLISHED",
    "ACTIVE",
    "SAVED",
    "OK",
    "LIVE",
    "CHARGING",
    "APPLIED",
    "READY",
    "ADDED",
  ],
  warn: [
    "WAITING",
    "PAUSED",
    "MANUAL",
    "WARNING",
    "DRAINING",
    "HELD",
    "DENIED",
    "OUT_OF_SERVICE",
    "CHANGED",
    "BUSY",
  ],
  bad: [
    "FAILED",
    "ESTOPPED",
    "FAULTED",
    "FAULT",
    "ERROR",
    "CRITICAL",
    "REJECTED",
    "OFFLINE",
    "REMOVED",
  ],
};

export function toneOf(state: string): Tone {
  const tones = Object.keys(STATES_BY_TONE) as Tone[];
  return (
    tones.find((tone) => STATES_BY_TONE[tone].includes(state)) ?? "neutral"
  );
}

export function stateInWords(state: string): string {
  return state === "ESTOPPED" ? "E-stop" : inWords(state);
}

type StatusProps = { state: string; tone?: Tone };

export function Status({
  state,
  tone = toneOf(state),
}: StatusProps): ReactNode {
  return (
    <span className="status" data-tone={tone}>
      {stateInWords(state)}
    </span>
  );
}
