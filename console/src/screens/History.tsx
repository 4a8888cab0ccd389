import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Link } from "wouter";
import { MapView } from "../MapView";
import { type Schemas, call, download, useAll, useGet } from "../api";
import {
  Action,
  Badge,
  Card,
  Choice,
  Loaded,
  Table,
  clock,
  fixed,
} from "../ui";
import { useFloor } from "./Fleet";

type Span = [from: number, to: number];
const PLOT_SAMPLES = 40;
const iso = (time: number): string => new Date(time).toISOString();
const share = (time: number, [from, to]: Span): number =>
  (100 * (time - from)) / (to - from);

function Plots({ id, span, at }: { id: string; span: Span; at: number }) {
  const times = Array.from(
    { length: PLOT_SAMPLES + 1 },
    (_, nth) => span[0] + ((span[1] - span[0]) * nth) / PLOT_SAMPLES,
  );
  const queryFn = async () => {
    const born =
      Date.parse(
        (await call("get", "/robots/{id}/events", { id, limit: 1 })).items[0]
          .recordedAt,
      ) + 1;
    return Promise.all(
      times
        .filter((time) => time > born)
        .map(async (time) => ({
          time,
          state: await call("get", "/robots/{id}/state", {
            id,
            asOf: iso(time),
          }),
        })),
    );
  };
  const plots: [string, (state: Schemas["RobotState"]) => number][] = [
    ["Speed, m/s", (state) => Math.abs(state.currentLinearVel)],
    ["Battery, %", (state) => state.batteryPct ?? 0],
  ];
  return (
    <Loaded
      of={useQuery({
        queryKey: ["plots", id, span],
        queryFn,
        staleTime: "static",
      })}
    >
      {(samples) =>
        plots.map(([name, read]) => {
          const top = Math.max(0.1, ...samples.map(({ state }) => read(state)));
          return (
            <figure key={name}>
              <figcaption>
                {name} (up to {fixed(top, 1)})
              </figcaption>
              <svg
                viewBox="0 -10 100 120"
                preserveAspectRatio="none"
                role="img"
                aria-label={name}
              >
                <polyline
                  points={samples
                    .map(
                      ({ time, state }) =>
                        `${share(time, span)},${100 - (100 * read(state)) / top}`,
                    )
                    .join(" ")}
                />
                <path className="warn" d={`M${share(at, span)} -10v120`} />
              </svg>
            </figure>
          );
        })
      }
    </Loaded>
  );
}

function Timeline({ span, robot }: { span: Span; robot?: string | null }) {
  const [
    [at, setAt],
    [speed, setSpeed],
    [playing, setPlaying],
    [picked, pick],
  ] = [useState(span[1]), useState("1"), useState(false), useState(robot)];
  const [shown, setShown] = useState(at);
  const [fleet, within] = [
    useGet("/fleet/state", { asOf: iso(shown) }, { keep: true }),
    { from: iso(span[0]), to: iso(span[1]) },
  ];
  const [alarms, failures] = [
    useAll("/fleet/alarms", within, 1000).data ?? [],
    useAll("/tasks", { status: "FAILED", ...within }, 1000).data ?? [],
  ];
  const robots = fleet.data?.robots ?? [];
  const [floor, id] = [
    useFloor(robot ? robots.filter((one) => one.robotId === robot) : robots),
    picked ?? robots[0]?.robotId,
  ];
  // One request at a time, however fast the timeline moves.
  useEffect(() => {
    if (!fleet.isFetching) setShown(at);
  }, [at, fleet.isFetching]);
  useEffect(() => {
    if (!playing || at >= span[1]) return setPlaying(false);
    const timer = setTimeout(
      () => setAt(Math.min(span[1], at + 100 * Number(speed))),
      100,
    );
    return () => clearTimeout(timer);
  }, [playing, at, speed, span]);
  const markers = () =>
    robots.flatMap(({ robotId, pose, connected, mapVersionId }) =>
      pose && (mapVersionId ?? "") === floor.id
        ? [
            {
              x: pose.x,
              y: pose.y,
              headingRad: pose.headingRad ?? 0,
              id: robotId,
              dim: !connected,
            },
          ]
        : [],
    );
  return (
    <div>
      <Card title="History" tools={floor.picker}>
        <p className="banner warn">
          This is the past: {clock(fleet.data?.asOf ?? at)}.{" "}
          {fleet.data?.telemetryExpired && "Its telemetry has expired."}
        </p>
        <MapView layout={floor.layout} markers={markers} selected={id} />
        <svg
          className="marks"
          viewBox="0 0 100 1"
          preserveAspectRatio="none"
          role="img"
          aria-label="Alarms and failures"
        >
          {[
            ...alarms.map((alarm) => [alarm.timestamp, "warn", alarm.code]),
            ...failures.map((task) => [
              task.finishedAt!,
              "bad",
              task.errorCode!,
            ]),
          ].map(([time, tone, code], nth) => (
            <path
              key={nth}
              className={tone}
              d={`M${share(Date.parse(time), span)} 0v1`}
            >
              <title>{code}</title>
            </path>
          ))}
        </svg>
        <input
          type="range"
          aria-label="Moment"
          min={0}
          max={1000}
          value={Math.round(share(at, span) * 10)}
          onChange={(event) =>
            setAt(
              span[0] +
                ((span[1] - span[0]) * event.target.valueAsNumber) / 1000,
            )
          }
        />
        <div className="row">
          <button
            className="primary"
            onClick={() => {
              if (at >= span[1]) setAt(span[0]);
              setPlaying(!playing);
            }}
          >
            {playing ? "Pause" : "Play"}
          </button>
          <Choice
            label="Speed"
            value={speed}
            onPick={setSpeed}
            options={["0.25", "1", "4", "16", "64", "256"]}
          />
          {id && (
            <>
              <Choice
                label="Robot"
                value={id}
                onPick={pick}
                options={robots.map((one) => one.robotId)}
              />
              {["csv", "jsonl", "mcap"].map((format) => (
                <Action
                  key={format}
                  run={() =>
                    download(
                      "/robots/{id}/messages/export",
                      { id, format, ...within },
                      `${id}.${format}`,
                    )
                  }
                >
                  Export {format.toUpperCase()}
                </Action>
              ))}
            </>
          )}
        </div>
        {id && <Plots id={id} span={span} at={at} />}
        <Loaded of={fleet}>
          {() => (
            <Table
              rows={robots}
              empty="No robot was known then."
              columns={{
                Robot: (one) => one.name,
                Mode: (one) => (one.connected ? one.state.mode : "OFFLINE"),
                Position: (one) =>
                  `${fixed(one.pose?.x, 2)}, ${fixed(one.pose?.y, 2)}`,
                Task: (one) => one.task && <Badge>{one.task.status}</Badge>,
              }}
            />
          )}
        </Loaded>
      </Card>
    </div>
  );
}

function Causes({ nodes }: { nodes: Schemas["TraceNode"][] }) {
  return (
    <ul>
      {nodes.map((node) => (
        <li key={node.id}>
          {node.name}{" "}
          <span className="muted">
            {node.at.slice(11, 23)}{" "}
            {(node.data as { username?: string }).username ??
              node.actor.split(":")[0]}
          </span>
          <Causes nodes={node.children} />
        </li>
      ))}
    </ul>
  );
}

export function History({ id }: { id?: string }) {
  const [[now], [minutes, setMinutes], [until, setUntil]] = [
    useState(Date.now),
    useState("10"),
    useState(""),
  ];
  const [runs, run, trace] = [
    useGet("/executions", { order: "desc", limit: 20 }),
    useGet("/executions/{id}", id ? { id } : null).data,
    useGet("/traces/{id}", id ? { id } : null),
  ];
  const end = until ? Date.parse(until) : now;
  const [from, to] = run
    ? [
        Date.parse(run.requestedAt),
        run.finishedAt
          ? Date.parse(run.finishedAt) + 1
          : Math.max(now, Date.parse(run.lastUpdateAt) + 1),
      ]
    : [end - Number(minutes) * 60_000, end];
  return (
    <>
      <Timeline key={`${from} ${to}`} span={[from, to]} robot={run?.robotId} />
      <div>
        {id ? (
          <Card
            title="Trace"
            tools={<Link href="/history">All of history</Link>}
          >
            <Loaded of={trace}>
              {({ roots }) => (
                <div className="scroll">
                  <Causes nodes={roots} />
                </div>
              )}
            </Loaded>
          </Card>
        ) : (
          <Card title="Period">
            <div className="row">
              <Choice
                label="Length"
                value={minutes}
                onPick={setMinutes}
                options={[
                  ["2", "2 minutes"],
                  ["10", "10 minutes"],
                  ["60", "1 hour"],
                  ["1440", "1 day"],
                ]}
              />
              <label>
                Until (empty is now)
                <input
                  type="datetime-local"
                  value={until}
                  onChange={(event) => setUntil(event.target.value)}
                />
              </label>
            </div>
          </Card>
        )}
        <Card title="Executions">
          <Loaded of={runs}>
            {({ items }) => (
              <Table
                rows={items}
                empty="Nothing has run yet."
                columns={{
                  Asked: (row) => (
                    <Link href={`/history/${row.executionId}`}>
                      {clock(row.requestedAt)}
                    </Link>
                  ),
                  Robot: (row) => row.robotId,
                  Status: (row) => <Badge>{row.status}</Badge>,
                }}
              />
            )}
          </Loaded>
        </Card>
      </div>
    </>
  );
}
