// The orders that are placed again and again.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { FormButton } from "../ui/command/FormButton";
import type { Field } from "../ui/form/field";
import { TIME_ZONE, formatTime, inWords } from "../ui/format";
import { Section } from "../ui/layout";
import {
  type Column,
  actionsColumn,
  linkColumn,
  timeColumn,
} from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useOrderFields } from "./orderFields";

const TIMING_FIELDS: Field[] = [
  { name: "name", label: "Name", isRequired: true },
  {
    name: "cron",
    label: "When",
    isRequired: true,
    help: "As in cron: 0 6 * * 1-5 is at 6 on weekdays.",
  },
  { name: "timeZone", label: "Time zone", isRequired: true },
];

const COLUMNS: Column<Schemas["Schedule"]>[] = [
  { header: "Name", value: (schedule) => schedule.name },
  {
    header: "When",
    value: (schedule) => `${schedule.cron} in ${schedule.timeZone}`,
  },
  { header: "Task", value: (schedule) => inWords(schedule.task.taskType) },
  timeColumn("Next", (schedule) => schedule.nextAt),
  linkColumn(
    "Last",
    (schedule) => schedule.lastTaskId && formatTime(schedule.lastFiredAt),
    (schedule) => `/tasks/${schedule.lastTaskId}`,
  ),
  { header: "Last error", value: (schedule) => schedule.lastError?.message },
  actionsColumn((schedule) => (
    <CommandButton
      label="Delete"
      role="Operator"
      question={`"${schedule.name}" places no more orders.`}
      done="It is deleted"
      command={() =>
        call("delete", "/schedules/{id}", {
          params: { id: schedule.scheduleId },
        })
      }
    />
  )),
];

export function Schedules(): ReactNode {
  const fields = [...TIMING_FIELDS, ...useOrderFields("task/")];
  return (
    <Section
      title="Schedules"
      actions={
        <FormButton<Schemas["NewSchedule"]>
          label="New schedule"
          role="Operator"
          done="It is scheduled"
          initial={{ timeZone: TIME_ZONE }}
          fields={fields}
          onSubmit={(body) => call("post", "/schedules", { body })}
        />
      }
    >
      <ListTable
        name="schedules"
        path="/schedules"
        params={{ deleted: false }}
        columns={COLUMNS}
        idOf={(schedule) => schedule.scheduleId}
        emptyText="Nothing is scheduled."
      />
    </Section>
  );
}
