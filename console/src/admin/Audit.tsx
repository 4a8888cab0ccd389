// Who did what to what, and a signed checkpoint to prove it by.

import type { ReactNode } from "react";

import { download } from "../api/client";
import { useAllItems } from "../api/queries";
import type { Schemas } from "../api/types";
import { PeriodInputs } from "../history/PeriodInputs";
import { CommandButton } from "../ui/command/CommandButton";
import { inWords, toTimestamp } from "../ui/format";
import { Hint, Link, Section } from "../ui/layout";
import { Picker, optionsInWords } from "../ui/Picker";
import { type Column, statusColumn, timeColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { useUrlState } from "../ui/url";

type Entry = Schemas["AuditEvent"];

const VERBS = [
  "activate",
  "cancel",
  "create",
  "delete",
  "erase",
  "login",
  "pause",
  "publish",
  "resume",
];
const PATHS_BY_TARGET: Partial<Record<string, string>> = {
  Task: "/tasks/",
  Robot: "/robots/",
  Mission: "/missions/",
  Execution: "/missions/runs/",
  MapVersion: "/maps/",
  TeachSession: "/teach/",
  User: "/admin?user=",
};

export function Audit(): ReactNode {
  const [actor] = useUrlState("actor");
  const [action] = useUrlState("action");
  const [targetType] = useUrlState("target");
  const [outcome] = useUrlState("outcome");
  const [from] = useUrlState("from");
  const [to] = useUrlState("to");
  const users = useAllItems("/users").data ?? [];

  function targetOf(entry: Entry): ReactNode {
    const name =
      users.find((user) => user.userId === entry.targetId)?.username ??
      entry.robotId ??
      "";
    const label = `${inWords(entry.targetType)} ${name}`;
    const path = PATHS_BY_TARGET[entry.targetType];
    return path && entry.targetId ? (
      <Link to={path + encodeURIComponent(entry.targetId)}>{label}</Link>
    ) : (
      label
    );
  }

  const columns: Column<Entry>[] = [
    timeColumn("Time", (entry) => entry.timestamp),
    { header: "Who", value: (entry) => entry.actorUsername },
    {
      header: "Did",
      value: (entry) =>
        inWords(
          entry.verb && !entry.action.toLowerCase().includes(entry.verb)
            ? entry.verb
            : entry.action,
        ),
    },
    {
      header: "To",
      value: (entry) => `${entry.targetType} ${entry.targetId}`,
      cell: targetOf,
    },
    statusColumn("Outcome", (entry) => entry.outcome),
    {
      header: "Why",
      value: (entry) => (entry.details as { code?: string }).code,
    },
  ];
  const filters = (
    <>
      <Picker
        label="Who"
        name="actor"
        anyLabel="Anybody"
        options={users.map((user) => ({
          value: user.userId,
          label: user.username,
        }))}
      />
      <Picker
        label="Action"
        name="action"
        anyLabel="Any action"
        options={optionsInWords(VERBS)}
      />
      <Picker
        label="Target"
        name="target"
        anyLabel="Any target"
        options={optionsInWords(Object.keys(PATHS_BY_TARGET))}
      />
      <Picker
        label="Outcome"
        name="outcome"
        anyLabel="Any outcome"
        options={optionsInWords(["OK", "DENIED", "ERROR"])}
      />
      <PeriodInputs from={from} to={to} />
    </>
  );

  return (
    <>
      <Section
        title="Checkpoint"
        actions={
          <CommandButton
            label="Download a checkpoint"
            command={() =>
              download(
                "/log/checkpoint",
                {},
                `checkpoint-${toTimestamp(Date.now())}.json`,
              )
            }
          />
        }
      >
        <Hint>
          A signed note of where all logs end now. Keep it elsewhere: against
          it, any later change to the record shows.
        </Hint>
      </Section>
      <Section title="Audit trail">
        <ListTable
          name="audit"
          path="/audit"
          params={{ actor, action, targetType, outcome, from, to }}
          columns={columns}
          idOf={(entry) => entry.auditEventId}
          emptyText="There are no such entries."
          filters={filters}
        />
      </Section>
    </>
  );
}
