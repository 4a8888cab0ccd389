// Plots of a robot's speed and battery over a period, with a cursor at the moment that is shown.
import type { ReactNode } from "react";
import type { Schemas } from "../../api/types";
import { formatNumber } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Period, percentThrough } from "./period";
import { type StateSample, useStateSamples } from "./useStateSamples";

/** The least top of a plot's scale, so that a plot of zeros has one too. */
const MIN_SCALE_TOP = 0.1;

type Quantity = {
  label: string;
  read: (state: Schemas["RobotState"]) => number;
};

const QUANTITIES: Quantity[] = [
  { label: "Speed, m/s", read: (state) => Math.abs(state.currentLinearVel) },
  { label: "Battery, %", read: (state) => state.batteryPct ?? 0 },
];

type RobotPlotsProps = { robotId: string; period: Period; cursorMs: number };

export function RobotPlots({
  robotId,
  period,
  cursorMs,
}: RobotPlotsProps): ReactNode {
  const samplesQuery = useStateSamples(robotId, period);

  function renderPlots(samples: StateSample[]): ReactNode {
    return QUANTITIES.map((quantity) => (
      <Plot
        key={quantity.label}
        quantity={quantity}
        samples={samples}
        period={period}
        cursorMs={cursorMs}
      />
    ));
  }

  return <Loaded query={samplesQuery}>{renderPlots}</Loaded>;
}

type PlotProps = {
  quantity: Quantity;
  samples: StateSample[];
  period: Period;
  cursorMs: number;
};

/**
 * Both axes run from 0 to 100, with y downwards. The view box adds a margin of 10 above and below.
 */
function Plot({ quantity, samples, period, cursorMs }: PlotProps): ReactNode {
  const values = samples.map((sample) => quantity.read(sample.state));
  const scaleTop = Math.max(MIN_SCALE_TOP, ...values);

  const points = samples.map((sample) => {
    const x = percentThrough(period, sample.timeMs);
    const y = 100 - (100 * quantity.read(sample.state)) / scaleTop;
    return `${x},${y}`;
  });
  const cursorX = percentThrough(period, cursorMs);

  return (
    <figure>
      <figcaption>
        {quantity.label} (up to {formatNumber(scaleTop, 1)})
      </figcaption>
      <svg
        viewBox="0 -10 100 120"
        preserveAspectRatio="none"
        role="img"
        aria-label={quantity.label}
      >
        <polyline points={points.join(" ")} />
        <path className="warn" d={`M${cursorX} -10v120`} />
      </svg>
    </figure>
  );
}
