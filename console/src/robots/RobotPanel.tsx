// One robot in short: what it does, what is wrong with it, and its readings.

import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { TaskButtons } from "../tasks/TaskButtons";
import { TaskTitle } from "../tasks/TaskTitle";
import { inWords } from "../ui/format";
import { Link, Section } from "../ui/layout";
import { Notice } from "../ui/Notice";
import { Status } from "../ui/Status";
import { RobotReadings } from "./RobotReadings";

export function RobotPanel({ robot }: { robot: Schemas["Robot"] }): ReactNode {
  const { robotId } = robot;
  const state = useResource("/robots/{id}/state", { id: robotId }).data;
  const tasks = useResource("/tasks", {
    robotId,
    status: "assigned,running,paused",
  }).data?.items;
  const task = tasks?.find(({ partOfTaskId }) => !partOfTaskId);

  return (
    <Section
      title={robotId}
      status={<Status state={robot.activity} />}
      actions={<Link to={`/robots/${robotId}`}>Details</Link>}
    >
      {state?.estop && (
        <Notice tone="bad">Its emergency stop is pressed.</Notice>
      )}
      {state?.errorCode && (
        <Notice tone="bad">
          {state.errorMessage ?? inWords(state.errorCode)}
        </Notice>
      )}
      {task && (
        <>
          <Text size="sm">
            <Link to={`/tasks/${task.taskId}`}>
              <TaskTitle task={task} />
            </Link>
          </Text>
          {task.waitingReason && (
            <Notice tone="warn">{task.waitingReason.message}</Notice>
          )}
          <Group gap={6}>
            <TaskButtons key={task.taskId} task={task} />
          </Group>
        </>
      )}
      {robot.load && (
        <Text size="sm">It carries {robot.load.loadId ?? "a load"}.</Text>
      )}
      <RobotReadings robotId={robotId} isOnline={robot.connected} />
    </Section>
  );
}
