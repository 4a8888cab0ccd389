// The controls of a timeline's playback: a slider over its period, a play button and its speed.
import type { ChangeEvent, ReactNode } from "react";
import { Select } from "../../ui/Select";
import { type Period, percentThrough, timeAtStep } from "./period";
import type { Playback } from "./usePlayback";

const SLIDER_STEPS = 1000;
const SLIDER_STEPS_PER_PERCENT = SLIDER_STEPS / 100;
const SPEED_OPTIONS = ["0.25", "1", "4", "16", "64", "256"];

type PlaybackSliderProps = { period: Period; playback: Playback };

export function PlaybackSlider({
  period,
  playback,
}: PlaybackSliderProps): ReactNode {
  const percent = percentThrough(period, playback.timeMs);
  const step = Math.round(percent * SLIDER_STEPS_PER_PERCENT);

  function seek(event: ChangeEvent<HTMLInputElement>): void {
    playback.seek(timeAtStep(period, event.target.valueAsNumber, SLIDER_STEPS));
  }

  return (
    <input
      type="range"
      aria-label="Moment"
      min={0}
      max={SLIDER_STEPS}
      value={step}
      onChange={seek}
    />
  );
}

type PlaybackButtonsProps = { playback: Playback };

export function PlaybackButtons({ playback }: PlaybackButtonsProps): ReactNode {
  function changeSpeed(value: string): void {
    playback.setSpeed(Number(value));
  }

  return (
    <>
      <button className="primary" onClick={playback.toggle}>
        {playback.isPlaying ? "Pause" : "Play"}
      </button>
      <Select
        label="Speed"
        value={String(playback.speed)}
        onChange={changeSpeed}
        options={SPEED_OPTIONS}
      />
    </>
  );
}
