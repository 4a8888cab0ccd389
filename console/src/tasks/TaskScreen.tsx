// One task: how it stands, why it waits or has failed, and where its time went.

import { Text } from "@mantine/core";
import type { ReactNode } from "react";

import { call, callVersioned } from "../api/client";
import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { EventsSection } from "../history/EventTable";
import { pathToPeriod } from "../history/period";
import { EditButton } from "../ui/command/EditButton";
import { formatProgress, formatTime } from "../ui/format";
import { Facts, Link, Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Status } from "../ui/Status";
import { type Column, robotColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { URGENCY_FIELDS } from "./orderFields";
import { TaskButtons } from "./TaskButtons";
import { TaskRoutes } from "./TaskRoutes";
import { stateOfTask } from "./TaskTable";
import { TaskTimeline } from "./TaskTimeline";
import { TaskTitle } from "./TaskTitle";

type Task = Schemas["Task"];

const CANDIDATE_COLUMNS: Column<Schemas["TaskCandidate"]>[] = [
  robotColumn(),
  {
    header: "Why not",
    value: (candidate) => candidate.reason?.message ?? "It can take it",
  },
];

export function TaskScreen({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useResource("/tasks/{id}", { id })}>
      {(task) => <TaskPage task={task} />}
    </Loaded>
  );
}

function TaskPage({ task }: { task: Task }): ReactNode {
  const params = { id: task.taskId };
  const actions = (
    <>
      {!task.finishedAt && (
        <EditButton<Schemas["TaskChanges"]>
          label="Change urgency"
          role="Operator"
          load={() => callVersioned("get", "/tasks/{id}", { params })}
          fields={URGENCY_FIELDS}
          onSubmit={(body, ifMatch) =>
            call("patch", "/tasks/{id}", { params, body, ifMatch })
          }
        />
      )}
      <TaskButtons task={task} />
    </>
  );

  return (
    <Page
      title="Task"
      status={<Status state={stateOfTask(task)} />}
      actions={actions}
    >
      {task.errorCode && (
        <Notice tone="bad">{task.errorMessage ?? task.errorCode}</Notice>
      )}
      {task.waitingReason && (
        <Notice tone="warn">{task.waitingReason.message}</Notice>
      )}
      <Section title="Order" actions={<RelatedLinks task={task} />}>
        <Text fw={500}>
          <TaskTitle task={task} />
        </Text>
        <TaskFacts task={task} />
      </Section>
      {task.status === "QUEUED" && (
        <Section title="Why no robot has it">
          <ListTable
            name="candidates"
            path="/tasks/{id}/candidates"
            params={params}
            columns={CANDIDATE_COLUMNS}
            idOf={(candidate) => candidate.robotId}
            emptyText="There is no robot."
          />
        </Section>
      )}
      <TaskTimeline task={task} />
      <TaskRoutes taskId={task.taskId} />
      <EventsSection path="/tasks/{id}/events" id={task.taskId} />
    </Page>
  );
}

function RelatedLinks({ task }: { task: Task }): ReactNode {
  return (
    <>
      {task.executionId && (
        <Link to={`/missions/runs/${task.executionId}`}>Steps</Link>
      )}
      {task.retryOf && <Link to={`/tasks/${task.retryOf}`}>Earlier try</Link>}
      <Link to={`/history/${task.taskId}`}>Trace</Link>
      <Link to={pathToPeriod(task.createdAt, task.finishedAt, task)}>
        Replay
      </Link>
    </>
  );
}

function TaskFacts({ task }: { task: Task }): ReactNode {
  // A trace names whoever asked, also to those who may not list the users.
  const trace = useResource(
    "/traces/{id}",
    { id: task.taskId },
    { neverChanges: true },
  ).data;
  const request = trace?.roots.at(0)?.data as { username?: string } | undefined;
  const facts = {
    Robot: task.robotId ? (
      <Link to={`/robots/${task.robotId}`}>{task.robotId}</Link>
    ) : null,
    Progress: formatProgress(task.progress),
    Priority: task.priority,
    "Ordered by": task.createdBy ? (request?.username ?? null) : "The fleet",
    Created: formatTime(task.createdAt),
    Deadline: formatTime(task.deadlineAt),
    Expected: task.finishedAt ? undefined : formatTime(task.eta),
    Ended: task.finishedAt ? formatTime(task.finishedAt) : undefined,
    "Order number": task.externalId ?? undefined,
    Load: task.loadId ?? undefined,
  };
  return <Facts facts={facts} />;
}
