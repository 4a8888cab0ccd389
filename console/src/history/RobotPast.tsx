// One robot over a period: plots of what it reported, and its messages to take away.

import { LineChart } from "@mantine/charts";
import { Group, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { call, download } from "../api/client";
import { CommandButton } from "../ui/command/CommandButton";
import { formatDuration, formatTime, toTimestamp } from "../ui/format";
import { Hint, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { type Period, periodParams } from "./period";

const INTERVAL_COUNT = 120;
/** A browser has six connections to a server, and the rest of the screen needs some. */
const REQUESTS_AT_ONCE = 3;
const PLOTS = {
  speed: "Speed (m/s)",
  battery: "Battery (%)",
  hoist: "Hoist (mm)",
};

type Sample = { timeMs: number } & Partial<
  Record<keyof typeof PLOTS, number | null>
>;
type RobotPastProps = { robotId: string; period: Period; atMs: number };

export function RobotPast({
  robotId,
  period,
  atMs,
}: RobotPastProps): ReactNode {
  const query = useQuery({
    queryKey: ["samples", robotId, period],
    queryFn: ({ signal }) => fetchSamples(robotId, period, signal),
    staleTime: "static",
  });
  const xAxis = {
    type: "number" as const,
    domain: [period.fromMs, period.toMs],
    hide: true,
  };

  return (
    <Section title={robotId}>
      <Loaded query={query}>
        {(samples) =>
          Object.entries(PLOTS).map(([name, label]) => (
            <div key={name}>
              <Text size="xs" c="dimmed">
                {label}
              </Text>
              <LineChart
                h={80}
                data={samples}
                dataKey="timeMs"
                series={[{ name, label, color: "indigo.5" }]}
                curveType="linear"
                withDots={false}
                connectNulls={false}
                xAxisProps={xAxis}
                yAxisProps={{ width: 36, tickCount: 3 }}
                tooltipProps={{
                  labelFormatter: (timeMs) => formatTime(Number(timeMs)),
                }}
                referenceLines={[{ x: atMs, color: "pink.6" }]}
              />
            </div>
          ))
        }
      </Loaded>
      <Hint>
        There is a sample every{" "}
        {formatDuration((period.toMs - period.fromMs) / INTERVAL_COUNT / 1000)}.
        A shorter period shows more, and a file has every message.
      </Hint>
      <Group gap={6}>
        {["csv", "jsonl", "mcap"].map((format) => (
          <CommandButton
            key={format}
            label={format.toUpperCase()}
            command={() =>
              download(
                "/robots/{id}/messages/export",
                { id: robotId, format, ...periodParams(period) },
                `${robotId}.${format}`,
              )
            }
          />
        ))}
      </Group>
    </Section>
  );
}

async function fetchSamples(
  robotId: string,
  { fromMs, toMs }: Period,
  signal: AbortSignal,
): Promise<Sample[]> {
  // A robot has no state before its first event.
  const events = await call("get", "/robots/{id}/events", {
    params: { id: robotId, limit: 1 },
  });
  const knownSinceMs = Date.parse(events.items[0].recordedAt) + 1;
  const allTimes = Array.from(
    { length: INTERVAL_COUNT + 1 },
    (_, step) => fromMs + ((toMs - fromMs) * step) / INTERVAL_COUNT,
  );
  const times = allTimes.filter((timeMs) => timeMs > knownSinceMs);

  const samples: Sample[] = [];
  while (times.length > 0 && !signal.aborted) {
    const next = times.splice(0, REQUESTS_AT_ONCE);
    samples.push(
      ...(await Promise.all(
        next.map((timeMs) => fetchSample(robotId, timeMs)),
      )),
    );
  }
  return samples;
}

async function fetchSample(robotId: string, timeMs: number): Promise<Sample> {
  const state = await call("get", "/robots/{id}/state", {
    params: { id: robotId, asOf: toTimestamp(timeMs) },
  });
  return {
    timeMs,
    speed: state.currentLinearVel,
    battery: state.batteryPct,
    hoist: state.actuators.hoistPosition,
  };
}
