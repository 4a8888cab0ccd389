// Tasks, newest first. One that has ended stays, with how it ended.

import type { ReactNode } from "react";

import type { Params, Schemas } from "../api/types";
import { formatProgress, inWords } from "../ui/format";
import { Link } from "../ui/layout";
import {
  type Column,
  Name,
  actionsColumn,
  robotColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { TaskButtons } from "./TaskButtons";
import { TaskTitle } from "./TaskTitle";

type Task = Schemas["Task"];

export function stateOfTask(task: Task): string {
  if (task.held) {
    return "HELD";
  }
  return task.status === "RUNNING" && task.waitingReason
    ? "WAITING"
    : task.status;
}

const COLUMNS: Column<Task>[] = [
  {
    header: "Task",
    value: (task) => inWords(task.taskType),
    cell: (task) => (
      <Link to={`/tasks/${task.taskId}`}>
        <TaskTitle task={task} />
      </Link>
    ),
  },
  statusColumn("Status", stateOfTask),
  actionsColumn((task) => <TaskButtons task={task} />),
  robotColumn(),
  {
    header: "Progress",
    value: (task) => task.progress,
    cell: (task) => formatProgress(task.progress),
  },
  { header: "Priority", value: (task) => task.priority },
  timeColumn("Created", (task) => task.createdAt),
  {
    header: "By",
    value: (task) => (task.createdBy ? task.createdByName : "The fleet"),
  },
  {
    header: "Order",
    value: (task) => task.externalId,
    cell: (task) => <Name>{task.externalId}</Name>,
  },
  {
    header: "Why",
    value: (task) => task.errorMessage ?? task.waitingReason?.message,
  },
];

type TaskTableProps = { params: Params; filters?: ReactNode };

export function TaskTable({ params, filters }: TaskTableProps): ReactNode {
  return (
    <ListTable
      name="tasks"
      path="/tasks"
      params={{ order: "desc", ...params }}
      columns={COLUMNS}
      shows={isWhole}
      idOf={(task) => task.taskId}
      emptyText="There are no such tasks."
      filters={filters}
    />
  );
}

/** A stretch of a run shows as part of that. */
function isWhole(task: Task): boolean {
  return !task.partOfTaskId;
}
