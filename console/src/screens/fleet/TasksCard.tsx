// The open tasks, with buttons that pause, resume and cancel them.
import { type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { NO_MAP } from "../../map/useShownMap";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";
import { NewTaskForm } from "./NewTaskForm";

const OPEN_STATUSES = "queued,assigned,running,paused";

const COLUMNS: Column<Schemas["Task"]>[] = [
  { header: "Task", cell: (task) => task.taskType },
  {
    header: "Robot",
    cell: (task) => <span className="whole">{task.robotId ?? "Any"}</span>,
  },
  { header: "Status", cell: (task) => <Badge>{task.status}</Badge> },
  { header: "Waits because", cell: (task) => task.waitingReason?.message },
  { header: "", cell: (task) => <TaskControls task={task} /> },
];

type TasksCardProps = {
  /** The map for new tasks, with its points and the robots that are on it. */
  mapVersionId: string;
  points: Schemas["PointView"][];
  robots: Schemas["Robot"][];
};

export function TasksCard({
  mapVersionId,
  points,
  robots,
}: TasksCardProps): ReactNode {
  const tasksQuery = useResource("/tasks", { status: OPEN_STATUSES });
  // This is kept here so that it outlasts the form, which is gone while no map is shown.
  const [newTaskType, setNewTaskType] =
    useState<Schemas["TaskType"]>("PICK_DROP");

  return (
    <Card title="Tasks">
      {mapVersionId !== NO_MAP && (
        <NewTaskForm
          mapVersionId={mapVersionId}
          points={points}
          robots={robots}
          taskType={newTaskType}
          onTaskTypeChange={setNewTaskType}
        />
      )}
      <Loaded query={tasksQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={COLUMNS}
            emptyText="No task is open."
          />
        )}
      </Loaded>
    </Card>
  );
}

type TaskControlsProps = { task: Schemas["Task"] };

function TaskControls({ task }: TaskControlsProps): ReactNode {
  const isPaused = task.status === "PAUSED";

  async function control(action: Schemas["TaskAction"]): Promise<void> {
    await call("post", "/tasks/{id}/control", {
      params: { id: task.taskId },
      body: { action },
    });
  }

  function pauseOrResume(): Promise<void> {
    return control(isPaused ? "RESUME" : "PAUSE");
  }

  return (
    <div className="row">
      {task.status !== "QUEUED" && (
        <CommandButton requiredRole="Operator" command={pauseOrResume}>
          {isPaused ? "Resume" : "Pause"}
        </CommandButton>
      )}
      <CommandButton requiredRole="Operator" command={() => control("CANCEL")}>
        Cancel
      </CommandButton>
    </div>
  );
}
