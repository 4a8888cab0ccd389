// One run, with its steps at every depth, and the running or failed one lit.

import { Progress } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import { useAllItems, useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { EventsSection } from "../history/EventTable";
import { pathToPeriod } from "../history/period";
import { TaskButtons } from "../tasks/TaskButtons";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { formatTime } from "../ui/format";
import { Facts, Link, Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Status } from "../ui/Status";
import { navigate } from "../ui/url";
import { MissionName } from "./MissionName";
import { OPEN_VALUE, writeValue } from "./parameters";
import { stateOfRun } from "./RunTable";
import { VersionTree, outcomesOf } from "./steps/StepTree";

type Run = Schemas["Execution"];

const SIGNAL_FIELDS: Field[] = [
  { name: "name", label: "Signal", isRequired: true },
  {
    name: "value",
    label: "Value",
    codec: OPEN_VALUE,
    suggestions: ["true", "false"],
  },
];

export function RunScreen({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useResource("/executions/{id}", { id })}>
      {(run) => <RunPage run={run} />}
    </Loaded>
  );
}

function RunPage({ run }: { run: Run }): ReactNode {
  const history =
    useAllItems("/executions/{id}/steps", { id: run.executionId }).data ?? [];
  const given = Object.entries(run.arguments).map(
    ([name, value]) => `${name} ${writeValue(value)}`,
  );
  const facts = {
    Mission: (
      <Link to={`/missions/${run.missionId}`}>
        <MissionName id={run.missionId} /> v{run.version}
      </Link>
    ),
    Robot: run.robotId ? (
      <Link to={`/robots/${run.robotId}`}>{run.robotId}</Link>
    ) : null,
    Requested: formatTime(run.requestedAt),
    Ended: formatTime(run.finishedAt),
    Arguments: given.join(", ") || undefined,
  };
  const links = (
    <>
      {run.resumedBy && (
        <Link to={`/missions/runs/${run.resumedBy}`}>
          The run that took over
        </Link>
      )}
      <Link to={`/tasks/${run.taskId}`}>Task</Link>
      <Link to={`/history/${run.executionId}`}>Trace</Link>
      <Link to={pathToPeriod(run.requestedAt, run.finishedAt, run)}>
        Replay
      </Link>
    </>
  );

  return (
    <Page
      title="Run"
      status={<Status state={stateOfRun(run)} />}
      actions={<RunButtons run={run} />}
    >
      {run.errorCode && (
        <Notice tone="bad">{run.errorMessage ?? run.errorCode}</Notice>
      )}
      {run.waitingReason && (
        <Notice tone="warn">{run.waitingReason.message}</Notice>
      )}
      <Section title="Steps" actions={links}>
        <Facts facts={facts} />
        <Progress value={100 * run.progress} aria-label="Progress" />
        <VersionTree
          missionId={run.missionId}
          version={run.version}
          outcomes={outcomesOf(history)}
        />
      </Section>
      <EventsSection path="/executions/{id}/events" id={run.executionId} />
    </Page>
  );
}

function RunButtons({ run }: { run: Run }): ReactNode {
  const params = { id: run.executionId };
  const task = useResource("/tasks/{id}", { id: run.taskId }).data;

  async function resume(): Promise<void> {
    const successor = await call("post", "/executions/{id}/resume", { params });
    navigate(`/missions/runs/${successor.executionId}`);
  }

  if (run.finishedAt) {
    const canBeResumed = run.status === "FAILED" && !run.resumedBy;
    return (
      canBeResumed && (
        <CommandButton
          label="Resume at the failed step"
          role="Operator"
          question="The robot moves again, from where it stands now."
          command={resume}
        />
      )
    );
  }
  return (
    <>
      <FormButton<Schemas["SignalRequest"]>
        label="Send a signal"
        role="Operator"
        done="It is sent"
        explanation={run.waitingReason?.message}
        fields={SIGNAL_FIELDS}
        onSubmit={(body) =>
          call("post", "/executions/{id}/signals", { params, body })
        }
      />
      {task && <TaskButtons task={task} />}
    </>
  );
}
