import { useState } from "react";
import { Link, useLocation } from "wouter";
import { type Schemas, call, useAll, useGet } from "../api";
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
import { Steps, describe } from "./Steps";

function Mission({ mission }: { mission: Schemas["Mission"] }) {
  const id = mission.missionId;
  const [runs, versions, robots] = [
    useGet("/executions", { missionId: id, order: "desc", limit: 10 }),
    useAll("/missions/{id}/versions", { id }),
    useAll("/robots").data ?? [],
  ];
  const [[trial, setTrial], [compared, compare], [picked, pick]] = [
    useState<Schemas["DryRun"]>(),
    useState<number>(),
    useState<string>(),
  ];
  const [diff, robotId] = [
    useGet(
      "/missions/{id}/versions/{n}/diff",
      compared ? { id, n: compared } : null,
    ),
    picked ?? robots[0]?.robotId,
  ];
  const running = runs.data?.items.find(
    (run) => run.status === "RUNNING" && run.version === mission.version,
  )?.currentStep?.path[0]?.stepId;
  return (
    <>
      <Card
        title={mission.name}
        tools={
          <>
            <span className="muted">v{mission.version}</span>
            <Badge>{mission.draftVersion ? "DRAFT" : mission.status}</Badge>
          </>
        }
      >
        <Steps
          mission={mission}
          running={running}
          found={trial?.faults ?? []}
        />
      </Card>
      <div>
        <Card title="Runs">
          {robotId && (
            <div className="row">
              <Choice
                label="Robot"
                value={robotId}
                onPick={pick}
                options={robots.map((robot) => robot.robotId)}
              />
              <Action
                run={async () =>
                  setTrial(
                    await call(
                      "post",
                      "/missions/{id}/dry-run",
                      { id },
                      { robotId },
                    ),
                  )
                }
              >
                Dry run
              </Action>
              {mission.status === "PUBLISHED" && (
                <Action
                  primary
                  role="Operator"
                  run={() =>
                    call("post", "/executions", {}, { missionId: id, robotId })
                  }
                >
                  Run
                </Action>
              )}
            </div>
          )}
          {trial && (
            <p className={`banner ${trial.ok ? "good" : "bad"}`}>
              {trial.ok
                ? `${trial.steps.length} steps in about ${fixed(trial.totalSeconds, 1, " s")}.`
                : trial.faults[0]?.detail}{" "}
              {trial.warnings.map((warning) => warning.detail).join("; ")}
            </p>
          )}
          <Loaded of={runs}>
            {({ items }) => (
              <Table
                rows={items}
                empty="It has not run yet."
                columns={{
                  Asked: (run) => (
                    <Link href={`/history/${run.executionId}`}>
                      {clock(run.requestedAt)}
                    </Link>
                  ),
                  Robot: (run) => run.robotId,
                  Status: (run) => <Badge>{run.status}</Badge>,
                  Step: (run) =>
                    run.errorMessage ??
                    run.waitingReason?.message ??
                    `${(run.currentStep?.index ?? 0) + 1} of ${run.stepCount}`,
                  "": (run) =>
                    !run.finishedAt && (
                      <Action
                        role="Operator"
                        run={() =>
                          call("post", "/executions/{id}/cancel", {
                            id: run.executionId,
                          })
                        }
                      >
                        Cancel
                      </Action>
                    ),
                }}
              />
            )}
          </Loaded>
        </Card>
        <Card title="Versions">
          <Loaded of={versions}>
            {(rows) => (
              <Table
                rows={rows}
                empty=""
                columns={{
                  Version: (row) => row.version,
                  Status: (row) => <Badge>{row.status}</Badge>,
                  Steps: (row) => row.steps.length,
                  "": (row) =>
                    row !== rows[0] && (
                      <button onClick={() => compare(row.version)}>
                        Changes
                      </button>
                    ),
                }}
              />
            )}
          </Loaded>
          {compared && (
            <Loaded of={diff}>
              {({ changes }) => (
                <Table
                  rows={changes}
                  empty="Nothing changed."
                  columns={{
                    Change: (row) => <Badge>{row.change}</Badge>,
                    Before: (row) => row.before && describe(row.before),
                    After: (row) => row.after && describe(row.after),
                  }}
                />
              )}
            </Loaded>
          )}
        </Card>
      </div>
    </>
  );
}

export function Missions({ id }: { id?: string }) {
  const [[, navigate], missions, mission] = [
    useLocation(),
    useAll("/missions", id ? null : {}),
    useGet("/missions/{id}", id ? { id } : null),
  ];
  if (id)
    return (
      <Loaded of={mission}>
        {(data) => <Mission key={id} mission={data} />}
      </Loaded>
    );
  return (
    <Card
      title="Missions"
      tools={
        <Form
          role="Operator"
          label="Create"
          submit={async ({ name }) =>
            navigate(
              `/missions/${(await call("post", "/missions", {}, { name })).missionId}`,
            )
          }
        >
          <Field label="New mission" name="name" />
        </Form>
      }
    >
      <Loaded of={missions}>
        {(rows) => (
          <Table
            rows={rows}
            empty="No missions yet. Teach one, or create it here."
            columns={{
              Name: (row) => (
                <Link href={`/missions/${row.missionId}`}>{row.name}</Link>
              ),
              Status: (row) => <Badge>{row.status}</Badge>,
              Version: (row) => row.version,
              Steps: (row) => row.steps.length,
              Changed: (row) => clock(row.updatedAt),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}
