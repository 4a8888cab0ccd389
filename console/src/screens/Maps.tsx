import { useRef, useState } from "react";
import { Link, useLocation } from "wouter";
import { MapView, type Spot, nearest, useLayout } from "../MapView";
import { type Schemas, call, download, may, useAll, useGet } from "../api";
import {
  Action,
  Badge,
  Card,
  Choice,
  Field,
  Form,
  Loaded,
  Table,
  fixed,
  useCommand,
} from "../ui";

const TOOLS = {
  Select: "Click a node.",
  "Add node": "Click where it goes.",
  "Move node": "Click a node, then where it goes.",
  "Add path": "Click two nodes.",
};

function Editor({
  map,
  warn,
}: {
  map: Schemas["MapVersion"];
  warn: (warnings: Schemas["Fault"][]) => void;
}) {
  const [id, isDraft] = [map.mapVersionId, map.status === "DRAFT"];
  const [
    [, navigate],
    layout,
    [tool, setTool],
    [selected, select],
    { run, error },
  ] = [
    useLocation(),
    useLayout(id),
    useState<keyof typeof TOOLS>("Select"),
    useState<string>(),
    useCommand(),
  ];
  const node = layout.nodes.find((one) => one.nodeId === selected);
  const pick = (spot: Spot, reach: number) => {
    const [hit, x, y] = [
      nearest(layout.nodes, spot, reach),
      Math.round(spot.x * 10) / 10,
      Math.round(spot.y * 10) / 10,
    ];
    if (tool === "Add node")
      void run(() =>
        call(
          "post",
          "/maps/{id}/nodes",
          { id },
          { name: `N${map.nodeCount + 1}`, x, y },
        ),
      );
    if (tool === "Move node" && node && !hit)
      void run(() =>
        call(
          "put",
          "/maps/{id}/nodes/{elementId}",
          { id, elementId: node.nodeId },
          { ...node, x, y },
        ),
      );
    if (tool === "Add path" && node && hit && hit !== node)
      void run(() =>
        call(
          "post",
          "/maps/{id}/paths",
          { id },
          { fromNodeId: node.nodeId, toNodeId: hit.nodeId, twoWay: true },
        ),
      );
    select(hit?.nodeId);
  };
  const maintain = (
    kind: "nodes" | "paths",
    elementId: string,
    now?: boolean,
  ) => (
    <Action
      role="Planner"
      run={() =>
        call(
          "put",
          `/maps/{id}/${kind}/{elementId}/maintenance`,
          { id, elementId },
          { isMaintenance: !now },
        )
      }
    >
      {now ? "Reopen" : "Close for maintenance"}
    </Action>
  );
  return (
    <Card
      title={`${map.name} v${map.version}`}
      tools={
        <>
          <Action
            run={() =>
              download("/maps/{id}/export", { id }, `${map.name}.lif.json`)
            }
          >
            Export
          </Action>
          <Action
            role="Planner"
            run={async () =>
              navigate(
                `/maps/${(await call("post", "/maps/{id}/clone", { id })).mapVersionId}`,
              )
            }
          >
            Edit a copy
          </Action>
          {isDraft && (
            <Action
              primary
              role="Planner"
              run={async () => {
                warn(
                  (await call("post", "/maps/{id}/publish", { id })).warnings,
                );
                setTool("Select");
              }}
            >
              Publish
            </Action>
          )}
          {!isDraft && !map.isActive && (
            <Action
              primary
              role="Planner"
              run={() => call("post", "/maps/{id}/activate", { id })}
            >
              Activate
            </Action>
          )}
        </>
      }
    >
      <div className="row">
        {isDraft &&
          may("Planner") &&
          (Object.keys(TOOLS) as (keyof typeof TOOLS)[]).map((name) => (
            <button
              key={name}
              aria-pressed={name === tool}
              onClick={() => setTool(name)}
            >
              {name}
            </button>
          ))}
        <span className="muted">{TOOLS[tool]}</span>
        {error}
      </div>
      <MapView layout={layout} selected={selected} onPick={pick} />
      {node && (
        <>
          <div className="row">
            <h2>
              {node.name} ({fixed(node.x, 1)}, {fixed(node.y, 1)})
            </h2>
            {maintain("nodes", node.nodeId, node.isMaintenance)}
          </div>
          {isDraft && (
            <Form
              role="Planner"
              label="Add point"
              submit={({ name, type }) =>
                call(
                  "post",
                  "/maps/{id}/points",
                  { id },
                  {
                    name,
                    type: type as Schemas["PointType"],
                    x: node.x,
                    y: node.y,
                    attachedNodeId: node.nodeId,
                  },
                )
              }
            >
              <Field label="Point" name="name" />
              <Choice
                label="Type"
                name="type"
                options={["PICK_DROP", "CHARGE", "OTHER"]}
              />
            </Form>
          )}
          <Table
            rows={layout.paths.filter((path) =>
              [path.fromNodeId, path.toNodeId].includes(node.nodeId),
            )}
            empty="No path touches it."
            columns={{
              Path: (path) =>
                [path.fromNodeId, path.toNodeId]
                  .map(
                    (end) =>
                      layout.nodes.find((one) => one.nodeId === end)?.name,
                  )
                  .join(path.twoWay ? " ↔ " : " → "),
              Length: (path) => fixed(path.lengthMeters, 1, " m"),
              "": (path) => maintain("paths", path.pathId, path.isMaintenance),
            }}
          />
        </>
      )}
    </Card>
  );
}

function Simulations({ mapVersionId }: { mapVersionId: string }) {
  const start = async ({ robots, tasks, speed }: Record<string, string>) => {
    const sim = await call(
      "post",
      "/sim/sessions",
      {},
      {
        mapVersionId,
        speedMultiplier: Number(speed),
        config: { robots: Number(robots), tasks: Number(tasks) },
      },
    );
    await call("post", "/sim/sessions/{id}/start", { id: sim.simSessionId });
  };
  return (
    <Card title="Simulations">
      <Form role="Planner" label="Simulate" submit={start}>
        <Field label="Robots" name="robots" type="number" defaultValue={3} />
        <Field label="Tasks" name="tasks" type="number" defaultValue={20} />
        <Field label="Speed ×" name="speed" type="number" defaultValue={4} />
      </Form>
      <Loaded
        of={useGet(
          "/sim/sessions",
          { mapVersionId, order: "desc" },
          { every: 2000 },
        )}
      >
        {({ items }) => (
          <Table
            rows={items}
            empty="None on this map yet."
            columns={{
              Status: (sim) => <Badge>{sim.status}</Badge>,
              Done: ({ report, config }) =>
                `${report.tasksCompleted} of ${config.tasks}`,
              "Per hour": ({ report }) => fixed(report.tasksPerHour),
              Waiting: ({ report }) => fixed(report.waitingSeconds, 0, " s"),
              Congested: ({ report }) =>
                report.mostCongested
                  .slice(0, 3)
                  .map((place) => place.name)
                  .join(", "),
              "": (sim) =>
                sim.status === "RUNNING" && (
                  <Action
                    role="Planner"
                    run={() =>
                      call("post", "/sim/sessions/{id}/stop", {
                        id: sim.simSessionId,
                      })
                    }
                  >
                    Stop
                  </Action>
                ),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Maps({ id }: { id?: string }) {
  const [[, navigate], maps, [warnings, warn], file] = [
    useLocation(),
    useAll("/maps", { order: "desc" }),
    useState<Schemas["Fault"][]>([]),
    useRef<File>(undefined),
  ];
  const map = maps.data?.find(
    (one) => one.mapVersionId === (id ?? one.mapVersionId),
  );
  const upload = async ({ layout }: Record<string, string>) => {
    const imported = await call(
      "post",
      "/maps/import",
      { layout },
      file.current,
    );
    warn(imported.warnings);
    navigate(`/maps/${imported.mapVersionId}`);
  };
  return (
    <>
      <Loaded of={maps}>
        {() =>
          map ? (
            <Editor key={map.mapVersionId} map={map} warn={warn} />
          ) : (
            <Card title="Map">
              <p className="empty">
                There is no map here. Import one, or create it.
              </p>
            </Card>
          )
        }
      </Loaded>
      <div>
        {warnings.length > 0 && (
          <Card
            title="Warnings"
            tools={<button onClick={() => warn([])}>Dismiss</button>}
          >
            <ul>
              {warnings.map((warning, nth) => (
                <li key={nth}>{warning.detail}</li>
              ))}
            </ul>
          </Card>
        )}
        <Card title="Maps">
          <Table
            rows={maps.data ?? []}
            empty="No maps yet."
            columns={{
              Name: (row) => (
                <Link href={`/maps/${row.mapVersionId}`}>
                  {row.name} v{row.version}
                </Link>
              ),
              Status: (row) => (
                <Badge>{row.isActive ? "ACTIVE" : row.status}</Badge>
              ),
              Nodes: (row) => row.nodeCount,
            }}
          />
          <Form role="Planner" label="Import" submit={upload}>
            <Field
              label="LIF or openTCS file"
              type="file"
              onChange={(event) => (file.current = event.target.files?.[0])}
            />
            <Field label="Layout, if several" name="layout" required={false} />
          </Form>
          <Form
            role="Planner"
            label="Create"
            submit={async ({ name }) =>
              navigate(
                `/maps/${(await call("post", "/maps", {}, { name })).mapVersionId}`,
              )
            }
          >
            <Field label="New map" name="name" />
          </Form>
        </Card>
        {map?.status === "PUBLISHED" && (
          <Simulations mapVersionId={map.mapVersionId} />
        )}
      </div>
    </>
  );
}
