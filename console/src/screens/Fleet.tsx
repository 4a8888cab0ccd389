import { useMemo, useState } from "react";
import { Link, useLocation } from "wouter";
import { MapView, type Marker, nearest, useLayout } from "../MapView";
import { type Schemas, call, useAll, useGet } from "../api";
import { telemetry, useGroups } from "../live";
import {
  Action,
  Badge,
  Card,
  Choice,
  Facts,
  Field,
  Form,
  Loaded,
  Table,
  fixed,
} from "../ui";
import { Robot } from "./Robot";

export function liveMarkers(robots: Schemas["Robot"][]): Marker[] {
  return robots.flatMap(({ robotId: id, connected }) => {
    const pose = telemetry.get(id)?.pose;
    return pose ? [{ ...pose, id, dim: !connected }] : [];
  });
}

/** The map to show: the one that was picked, or else the newest that a robot is on. */
export function useFloor(robots: { mapVersionId?: string | null }[]) {
  const [picked, setPicked] = useState<string>();
  const maps =
    useAll("/maps", { status: "PUBLISHED", order: "desc" }).data ?? [];
  const id =
    picked ??
    maps.find((map) =>
      robots.some((robot) => robot.mapVersionId === map.mapVersionId),
    )?.mapVersionId ??
    "";
  const options = maps.map((map): [string, string] => [
    map.mapVersionId,
    `${map.name} v${map.version}`,
  ]);
  return {
    id,
    layout: useLayout(id),
    picker: (
      <Choice
        label="Map"
        value={id}
        onPick={setPicked}
        options={[...options, ["", "Robots on no map"]]}
      />
    ),
  };
}

export function Fleet({ id }: { id?: string }) {
  const [[, navigate], robots, summary] = [
    useLocation(),
    useAll("/robots"),
    useGet("/fleet/summary"),
  ];
  const floor = useFloor(robots.data ?? []);
  const here =
    robots.data?.filter((robot) => (robot.mapVersionId ?? "") === floor.id) ??
    [];
  const traffic = useGet(
    "/traffic/overview",
    floor.id ? { mapVersionId: floor.id } : null,
  ).data;
  const routeId = traffic?.robots.find(
    (robot) => robot.routeId && robot.robotId === (id ?? robot.robotId),
  )?.routeId;
  const route = useGet("/routes/{id}", routeId ? { id: routeId } : null).data;
  useGroups("Robot", [
    ...new Set([...here.map((robot) => robot.robotId), id ?? ""]),
  ]);
  return (
    <>
      <div>
        <Card title="Fleet" tools={floor.picker}>
          <Loaded of={summary}>
            {(counts) => (
              <Facts
                of={{
                  Online: `${counts.onlineCount} of ${counts.robotCount}`,
                  Working: counts.activeTaskCount,
                  Queued: counts.queuedTaskCount,
                  "Alarms in 24 h": Object.values(
                    counts.incidentCountBySeverity,
                  ).reduce((a, b) => a + b, 0),
                }}
              />
            )}
          </Loaded>
          {traffic?.incidents.map((incident) => (
            <p key={incident.incidentId} className="banner warn">
              {incident.robotId} has no way on from {incident.nodeName}. In its
              way: {incident.blockedBy.join(", ") || "a hold"}.
            </p>
          ))}
          <MapView
            layout={floor.layout}
            markers={() => liveMarkers(here)}
            selected={id}
            routes={route?.segments.map((segment) => segment.checkpoints)}
            held={
              traffic && [
                ...traffic.holds.map((hold) => hold.nodeId ?? hold.pathId),
                ...traffic.teachLocks.flatMap((lock) => lock.nodeIds),
              ]
            }
            onPick={(spot, reach) =>
              navigate(
                `/fleet/${nearest(liveMarkers(here), spot, reach)?.id ?? ""}`,
              )
            }
          />
        </Card>
        <Tasks
          mapVersionId={floor.id}
          points={floor.layout.points}
          robots={here}
        />
      </div>
      <div>
        {id && <Robot key={id} id={id} />}
        <Card title="Robots">
          <Loaded of={robots}>
            {(rows) => (
              <Table
                rows={rows}
                empty="No robot has connected yet."
                columns={{
                  Robot: (robot) => (
                    <Link href={`/fleet/${robot.robotId}`}>{robot.name}</Link>
                  ),
                  State: (robot) => <Badge>{robot.state}</Badge>,
                  Mode: (robot) => robot.mode,
                  Battery: (robot) => fixed(robot.battery, 0, "%"),
                }}
              />
            )}
          </Loaded>
        </Card>
      </div>
    </>
  );
}

function Tasks({
  mapVersionId,
  points,
  robots,
}: {
  mapVersionId: string;
  points: Schemas["PointView"][];
  robots: Schemas["Robot"][];
}) {
  const [tasks, [taskType, setType]] = [
    useGet("/tasks", { status: "queued,assigned,running,paused" }),
    useState<Schemas["TaskType"]>("PICK_DROP"),
  ];
  const places = useMemo(
    () =>
      points
        .filter(
          (point) =>
            point.type === (taskType === "CHARGE" ? "CHARGE" : "PICK_DROP"),
        )
        .map((point): [string, string] => [point.pointId, point.name ?? ""]),
    [points, taskType],
  );
  const control = (id: string, action: Schemas["TaskAction"]) => () =>
    call("post", "/tasks/{id}/control", { id }, { action });
  return (
    <Card title="Tasks">
      {mapVersionId && (
        <Form
          role="Operator"
          label="Add task"
          submit={({ robotId, priority, ...parameters }) =>
            call(
              "post",
              "/tasks",
              {},
              {
                taskType,
                mapVersionId,
                parameters,
                priority: Number(priority),
                robotId: robotId || null,
              },
            )
          }
        >
          <Choice
            label="Type"
            value={taskType}
            onPick={(type) => setType(type as Schemas["TaskType"])}
            options={[
              ["PICK_DROP", "Pick and drop"],
              ["GO_TO_POINT", "Go to"],
              ["CHARGE", "Charge"],
            ]}
          />
          {taskType === "PICK_DROP" && (
            <Choice label="From" name="fromPointId" options={places} />
          )}
          <Choice
            label="To"
            name={taskType === "PICK_DROP" ? "toPointId" : "pointId"}
            options={places}
          />
          <Choice
            label="Robot"
            name="robotId"
            options={[["", "Any"], ...robots.map((robot) => robot.robotId)]}
          />
          <Field
            label="Priority"
            name="priority"
            type="number"
            step={1}
            defaultValue={0}
          />
        </Form>
      )}
      <Loaded of={tasks}>
        {({ items }) => (
          <Table
            rows={items}
            empty="No task is open."
            columns={{
              Task: (task) => task.taskType,
              Robot: (task) => (
                <span className="whole">{task.robotId ?? "Any"}</span>
              ),
              Status: (task) => <Badge>{task.status}</Badge>,
              "Waits because": (task) => task.waitingReason?.message,
              "": ({ taskId, status }) => (
                <div className="row">
                  {status !== "QUEUED" && (
                    <Action
                      role="Operator"
                      run={control(
                        taskId,
                        status === "PAUSED" ? "RESUME" : "PAUSE",
                      )}
                    >
                      {status === "PAUSED" ? "Resume" : "Pause"}
                    </Action>
                  )}
                  <Action role="Operator" run={control(taskId, "CANCEL")}>
                    Cancel
                  </Action>
                </div>
              ),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
