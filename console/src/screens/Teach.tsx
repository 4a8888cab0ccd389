import { useEffect, useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { MapView, useLayout } from "../MapView";
import { type Schemas, call, serverNowMs, useAll, useGet } from "../api";
import { useGroups } from "../live";
import {
  Action,
  Badge,
  Card,
  Choice,
  Field,
  Form,
  Loaded,
  Table,
  clock,
  fixed,
} from "../ui";
import { liveMarkers } from "./Fleet";
import { Commands, Readings } from "./Robot";

type Jog = [
  label: string,
  key: string,
  axis: Schemas["Axis"],
  direction: number,
  speed: number,
];
const JOGS: Jog[] = [
  ["Forward", "w", "move", 1, 0.3],
  ["Back", "s", "move", -1, 0.3],
  ["Turn left", "a", "turn", 1, 30],
  ["Turn right", "d", "turn", -1, 30],
  ["Hoist up", "r", "hoist", 1, 0.1],
  ["Hoist down", "f", "hoist", -1, 0.1],
  ["Extend", "t", "telescope", 1, 0.1],
  ["Retract", "g", "telescope", -1, 0.1],
];

/** A jog that is held up for longer than this, in the browser or on its way, moves nothing. */
const JOG_LIFETIME_MS = 1000;

/** Each jog outlasts the next request by little, so the robot also stops if this page dies. */
function JogPad({ id }: { id: string }) {
  const [held, [error, setError]] = [
    useRef<{ jog: Jog } | null>(null),
    useState(""),
  ];
  // A stop voids every jog that expires no later than it does, so each jog expires after the one before.
  const lastExpiryMs = useRef(0);
  const lastExpiry = (): string | undefined =>
    lastExpiryMs.current
      ? new Date(lastExpiryMs.current).toISOString()
      : undefined;
  const nextExpiry = (): string | undefined => {
    const now = serverNowMs();
    if (now !== null)
      lastExpiryMs.current = Math.max(
        now + JOG_LIFETIME_MS,
        lastExpiryMs.current + 1,
      );
    return lastExpiry();
  };
  const stop = () =>
    call(
      "post",
      "/teach/sessions/{id}/control",
      { id },
      { action: "stop", expiresAt: lastExpiry() },
    ).catch((failure: Error) => setError(failure.message));
  const release = () => {
    if (held.current) {
      held.current = null;
      void stop();
    }
  };
  const press = async (jog: Jog) => {
    if (held.current) return;
    const [mine, [, , axis, direction, speed]] = [
      (held.current = { jog }),
      jog,
    ];
    setError("");
    while (held.current === mine) {
      const pause = new Promise((resolve) => setTimeout(resolve, 150));
      await call(
        "post",
        "/teach/sessions/{id}/control",
        { id },
        {
          action: "jog",
          axis,
          direction,
          speed,
          durationMs: 400,
          expiresAt: nextExpiry(),
        },
      ).catch((failure: Error) => {
        // A jog that its own stop has overtaken is refused, which is no news.
        if (held.current !== mine) return;
        setError(failure.message);
        release();
      });
      await pause;
    }
  };
  useEffect(() => {
    const listeners = new AbortController();
    for (const ending of [
      "keyup",
      "pointerup",
      "pointercancel",
      "blur",
      "pagehide",
      "visibilitychange",
    ])
      addEventListener(ending, release, listeners);
    addEventListener(
      "keydown",
      (event) => {
        const jog = JOGS.find(([, key]) => key === event.key);
        if (
          jog &&
          !event.repeat &&
          !event.ctrlKey &&
          !event.metaKey &&
          !(event.target as Element).matches("input, select")
        )
          void press(jog);
      },
      listeners,
    );
    return () => {
      listeners.abort();
      release();
    };
  }, [id]);
  return (
    <>
      <div className="jog">
        {JOGS.map((jog) => (
          <button
            key={jog[0]}
            onPointerDown={() => void press(jog)}
            onPointerLeave={release}
            onContextMenu={(event) => event.preventDefault()}
          >
            {jog[0]} <kbd className="muted">{jog[1].toUpperCase()}</kbd>
          </button>
        ))}
      </div>
      <button className="banner bad" onClick={() => void stop()}>
        Stop
      </button>
      {error && (
        <p className="error" role="alert">
          {error}
        </p>
      )}
    </>
  );
}

function Session({ session }: { session: Schemas["TeachSession"] }) {
  const { teachSessionId: id, robotId, status } = session;
  const [[, navigate], points, robot, layout] = [
    useLocation(),
    useAll("/teach/sessions/{id}/points", { id }),
    useGet("/robots/{id}", { id: robotId }).data,
    useLayout(session.mapVersionId),
  ];
  useGroups("Robot", [robotId]);
  useGroups("TeachSession", [id]);
  return (
    <>
      <div>
        <Card title={`Teaching ${robotId}`} tools={<Badge>{status}</Badge>}>
          {session.errorMessage && (
            <p className="banner bad">{session.errorMessage}</p>
          )}
          <MapView
            layout={layout}
            markers={() => liveMarkers(robot ? [robot] : [])}
            routes={[
              points.data?.flatMap((point) => point.snapshot.pose ?? []) ?? [],
            ]}
          />
          <Readings id={robotId} />
        </Card>
      </div>
      <div>
        {status !== "SAVED" && (
          <Card
            title="Drive"
            tools={
              <Action
                primary={status !== "RECORDING"}
                run={() =>
                  call(
                    "post",
                    `/teach/sessions/{id}/${status === "RECORDING" ? "stop" : "start"}`,
                    { id },
                  )
                }
              >
                {status === "RECORDING" ? "End teaching" : "Start"}
              </Action>
            }
          >
            {status === "RECORDING" ? (
              <>
                <JogPad id={id} />
                <Commands id={robotId} />
              </>
            ) : (
              <p className="empty">Start to put the robot into teach mode.</p>
            )}
          </Card>
        )}
        <Card title="Points">
          {status === "RECORDING" && (
            <Form
              label="Capture point"
              submit={({ label }) =>
                call(
                  "post",
                  "/teach/sessions/{id}/points",
                  { id },
                  { label: label || null },
                )
              }
            >
              <Field label="Label" name="label" required={false} />
            </Form>
          )}
          <Loaded of={points}>
            {(rows) => (
              <Table
                rows={rows}
                empty="No points yet."
                columns={{
                  Label: (point) => point.label ?? "–",
                  X: (point) => fixed(point.snapshot.pose?.x, 2),
                  Y: (point) => fixed(point.snapshot.pose?.y, 2),
                  Hoist: (point) => fixed(point.snapshot.hoistMm),
                }}
              />
            )}
          </Loaded>
          {session.pointCount > 0 && status !== "SAVED" && (
            <Form
              label="Save as mission"
              submit={async ({ missionName }) =>
                navigate(
                  `/missions/${(await call("post", "/teach/sessions/{id}/save-mission", { id }, { missionName })).missionId}`,
                )
              }
            >
              <Field label="Mission name" name="missionName" />
            </Form>
          )}
        </Card>
      </div>
    </>
  );
}

export function Teach({ id }: { id?: string }) {
  const [[, navigate], robots, sessions, session] = [
    useLocation(),
    useAll("/robots", { connected: true }),
    useGet("/teach/sessions", { order: "desc", limit: 20 }),
    useGet("/teach/sessions/{id}", id ? { id } : null),
  ];
  if (id)
    return <Loaded of={session}>{(data) => <Session session={data} />}</Loaded>;
  return (
    <>
      <Card title="Sessions">
        <Loaded of={sessions}>
          {({ items }) => (
            <Table
              rows={items}
              empty="Nothing has been taught yet."
              columns={{
                Opened: (row) => (
                  <Link href={`/teach/${row.teachSessionId}`}>
                    {clock(row.createdAt)}
                  </Link>
                ),
                Robot: (row) => row.robotId,
                Points: (row) => row.pointCount,
                Status: (row) => <Badge>{row.status}</Badge>,
              }}
            />
          )}
        </Loaded>
      </Card>
      <Card title="Teach a robot">
        <Loaded of={robots}>
          {(online) =>
            online.length === 0 ? (
              <p className="empty">No robot is online.</p>
            ) : (
              <Form
                label="Open session"
                submit={async ({ robotId }) =>
                  navigate(
                    `/teach/${(await call("post", "/teach/sessions", {}, { robotId })).teachSessionId}`,
                  )
                }
              >
                <Choice
                  label="Robot"
                  name="robotId"
                  options={online.map((robot) => robot.robotId)}
                />
              </Form>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
