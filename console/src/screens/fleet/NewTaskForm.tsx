// The form that queues a task between points of the shown map.
import { type ReactNode, useMemo } from "react";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Field } from "../../ui/Field";
import { Form, type FormValues } from "../../ui/Form";
import { Select, type SelectOption } from "../../ui/Select";

type TaskType = Schemas["TaskType"];

const TASK_TYPE_OPTIONS: SelectOption[] = [
  { value: "PICK_DROP", text: "Pick and drop" },
  { value: "GO_TO_POINT", text: "Go to" },
  { value: "CHARGE", text: "Charge" },
];
const ANY_ROBOT: SelectOption = { value: "", text: "Any" };

type NewTaskFormProps = {
  mapVersionId: string;
  points: Schemas["PointView"][];
  robots: Schemas["Robot"][];
  taskType: TaskType;
  onTaskTypeChange: (taskType: TaskType) => void;
};

export function NewTaskForm({
  mapVersionId,
  points,
  robots,
  taskType,
  onTaskTypeChange,
}: NewTaskFormProps): ReactNode {
  const pointOptions = useMemo(
    () => pointOptionsFor(taskType, points),
    [taskType, points],
  );
  const robotOptions = [ANY_ROBOT, ...robots.map((robot) => robot.robotId)];
  const isPickDrop = taskType === "PICK_DROP";

  function changeTaskType(value: string): void {
    onTaskTypeChange(value as TaskType);
  }

  async function createTask(values: FormValues): Promise<void> {
    // The fields for points are named as the task's parameters are.
    const { robotId, priority, ...parameters } = values;
    await call("post", "/tasks", {
      body: {
        taskType,
        mapVersionId,
        parameters,
        priority: Number(priority),
        robotId: robotId || null,
      },
    });
  }

  return (
    <Form requiredRole="Operator" submitLabel="Add task" onSubmit={createTask}>
      <Select
        label="Type"
        value={taskType}
        onChange={changeTaskType}
        options={TASK_TYPE_OPTIONS}
      />
      {isPickDrop && (
        <Select label="From" name="fromPointId" options={pointOptions} />
      )}
      <Select
        label="To"
        name={isPickDrop ? "toPointId" : "pointId"}
        options={pointOptions}
      />
      <Select label="Robot" name="robotId" options={robotOptions} />
      <Field
        label="Priority"
        name="priority"
        type="number"
        step={1}
        defaultValue={0}
      />
    </Form>
  );
}

function pointOptionsFor(
  taskType: TaskType,
  points: Schemas["PointView"][],
): SelectOption[] {
  const pointType = taskType === "CHARGE" ? "CHARGE" : "PICK_DROP";
  return points
    .filter((point) => point.type === pointType)
    .map((point) => ({ value: point.pointId, text: point.name ?? "" }));
}
