// All tasks, open and ended, and the schedules that make them.

import type { ReactNode } from "react";

import { call } from "../api/client";
import { useResource } from "../api/queries";
import { useRobotOptions } from "../robots/useRobotOptions";
import { CommandButton } from "../ui/command/CommandButton";
import { Page, Section, TabbedPanels } from "../ui/layout";
import { Picker, optionsInWords } from "../ui/Picker";
import { useUrlState } from "../ui/url";
import { NewBatch } from "./NewBatch";
import { NewTaskButton } from "./NewTaskButton";
import { TASK_TYPES } from "./orderFields";
import { Schedules } from "./Schedules";
import { TaskTable } from "./TaskTable";

const STATUSES = [
  { value: "queued,assigned,running,paused", label: "Open" },
  ...optionsInWords([
    "queued",
    "running",
    "paused",
    "completed",
    "failed",
    "canceled",
  ]),
];

export function TasksScreen(): ReactNode {
  return (
    <Page title="Tasks" actions={<NewTaskButton />}>
      <TabbedPanels
        panels={{
          Tasks: <AllTasks />,
          "New batch": <NewBatch />,
          Schedules: <Schedules />,
        }}
      />
    </Page>
  );
}

function AllTasks(): ReactNode {
  const [status] = useUrlState("status");
  const [taskType] = useUrlState("type");
  const [robotId] = useUrlState("robot");
  const robotOptions = useRobotOptions();
  const isAnyHeld = Boolean(
    useResource("/tasks", { held: true, limit: 1 }).data?.items.length,
  );

  const filters = (
    <>
      <Picker
        label="Status"
        name="status"
        anyLabel="Any status"
        options={STATUSES}
      />
      <Picker
        label="Type"
        name="type"
        anyLabel="Any type"
        options={TASK_TYPES}
      />
      <Picker
        label="Robot"
        name="robot"
        anyLabel="Any robot"
        options={robotOptions}
      />
    </>
  );
  const releaseButton = (
    <CommandButton
      label="Release all that are held"
      role="Admin"
      question="Some may have been done since the backup. Up to 1,000 go on."
      done="They go on"
      command={() => call("post", "/tasks/release")}
    />
  );
  return (
    <Section title="Newest first" actions={isAnyHeld && releaseButton}>
      <TaskTable params={{ status, taskType, robotId }} filters={filters} />
    </Section>
  );
}
