// What can be done to a task in its present state.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { navigate } from "../ui/url";
import { TaskTitle } from "./TaskTitle";

export function TaskButtons({ task }: { task: Schemas["Task"] }): ReactNode {
  const params = { id: task.taskId };

  async function control(action: Schemas["TaskAction"]): Promise<void> {
    await call("post", "/tasks/{id}/control", { params, body: { action } });
  }

  async function retry(): Promise<void> {
    const retried = await call("post", "/tasks/{id}/retry", { params });
    navigate(`/tasks/${retried.taskId}`);
  }

  if (task.finishedAt) {
    const canBeRetried =
      task.status !== "COMPLETED" && !task.origin && !task.partOfTaskId;
    return (
      canBeRetried && (
        <CommandButton
          label="Retry"
          role="Operator"
          done="A new task is queued"
          command={retry}
        />
      )
    );
  }

  const question = (
    <>
      <TaskTitle task={task} /> ends for good.
      {task.pickedAt && " The load stays on the robot."}
    </>
  );
  return (
    <>
      {task.held && (
        <CommandButton
          label="Release"
          role="Admin"
          question="It may have been done since the backup. Is it still to be done?"
          done="It goes on"
          command={() => call("post", "/tasks/{id}/release", { params })}
        />
      )}
      {task.status === "RUNNING" && (
        <CommandButton
          label="Pause"
          role="Operator"
          done="It is paused"
          command={() => control("PAUSE")}
        />
      )}
      {task.status === "PAUSED" && (
        <CommandButton
          label="Resume"
          role="Operator"
          done="It goes on"
          command={() => control("RESUME")}
        />
      )}
      <CommandButton
        label="Cancel task"
        role="Operator"
        question={question}
        done="It is canceled"
        command={() => control("CANCEL")}
      />
    </>
  );
}
