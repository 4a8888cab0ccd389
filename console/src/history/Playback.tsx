// Moves through a period, by hand or as time passed then.

import { Button, Group, NativeSelect, Text } from "@mantine/core";
import { type ReactNode, useEffect, useState } from "react";

import { TIME_ZONE, formatTime, toTimestamp } from "../ui/format";
import { setUrlState } from "../ui/url";
import { type Period, periodParams } from "./period";

const FRAME_MS = 400;
const SLIDER_STEPS = 1000;
const SPEEDS = ["1", "4", "16", "60"].map((value) => ({
  value,
  label: `${value}×`,
}));

export function Playback({
  atMs,
  ...period
}: Period & { atMs: number }): ReactNode {
  const { fromMs, toMs } = period;
  const [wantsToPlay, setWantsToPlay] = useState(false);
  const [speed, setSpeed] = useState("1");
  const isPlaying = wantsToPlay && atMs < toMs;

  useEffect(() => {
    const timer = isPlaying
      ? setTimeout(
          () => goTo(period, atMs + FRAME_MS * Number(speed)),
          FRAME_MS,
        )
      : undefined;
    return (): void => clearTimeout(timer);
  }, [isPlaying, atMs, speed]);

  function toggle(): void {
    if (atMs >= toMs) {
      goTo(period, fromMs);
    }
    setWantsToPlay(!isPlaying);
  }

  function slideTo(step: number): void {
    setWantsToPlay(false);
    goTo(period, fromMs + ((toMs - fromMs) * step) / SLIDER_STEPS);
  }

  return (
    <Group gap="xs">
      <Button size="xs" w={70} onClick={toggle}>
        {isPlaying ? "Pause" : "Play"}
      </Button>
      <NativeSelect
        size="xs"
        aria-label="Speed"
        data={SPEEDS}
        value={speed}
        onChange={(event) => setSpeed(event.currentTarget.value)}
      />
      <input
        type="range"
        style={{ flex: 1 }}
        aria-label="Moment"
        aria-valuetext={formatTime(atMs)}
        max={SLIDER_STEPS}
        value={Math.round((SLIDER_STEPS * (atMs - fromMs)) / (toMs - fromMs))}
        onChange={(event) => slideTo(event.currentTarget.valueAsNumber)}
      />
      <Text size="sm" fw={500}>
        {formatTime(atMs)} {TIME_ZONE}
      </Text>
    </Group>
  );
}

/** The period goes into the URL too, so that a link shows the same later. */
export function goTo(period: Period, atMs: number): void {
  setUrlState({ ...periodParams(period), at: toTimestamp(atMs) });
}
