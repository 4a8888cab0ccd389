// The moment that a timeline is at, and the timer that moves it on while it plays.
import { useEffect, useState } from "react";
import type { Period } from "./period";

const TICK_MS = 100;

export type Playback = {
  timeMs: number;
  seek: (timeMs: number) => void;
  /** How many times faster than real time it plays. */
  speed: number;
  setSpeed: (speed: number) => void;
  isPlaying: boolean;
  /** Plays or pauses. At the end of the period, it plays from the start. */
  toggle: () => void;
};

/** It starts paused, at the end of the period. */
export function usePlayback(period: Period): Playback {
  const [timeMs, setTimeMs] = useState(period.toMs);
  const [speed, setSpeed] = useState(1);
  const [isPlaying, setIsPlaying] = useState(false);
  const isAtEnd = timeMs >= period.toMs;

  useEffect(() => {
    if (!isPlaying || isAtEnd) {
      setIsPlaying(false);
      return;
    }
    const nextTimeMs = Math.min(period.toMs, timeMs + TICK_MS * speed);
    const timer = setTimeout(() => setTimeMs(nextTimeMs), TICK_MS);
    return (): void => clearTimeout(timer);
  }, [isPlaying, isAtEnd, timeMs, speed, period]);

  function toggle(): void {
    if (isAtEnd) {
      setTimeMs(period.fromMs);
    }
    setIsPlaying(!isPlaying);
  }

  return { timeMs, seek: setTimeMs, speed, setSpeed, isPlaying, toggle };
}
