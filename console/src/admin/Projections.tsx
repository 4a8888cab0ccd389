// The read models, how far each has come, and their rebuilds.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { formatProgress } from "../ui/format";
import { Section } from "../ui/layout";
import { type Column, actionsColumn, statusColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

const POLL_INTERVAL_MS = 700;

const COLUMNS: Column<Schemas["ProjectionStatus"]>[] = [
  { header: "Name", value: (projection) => projection.name },
  statusColumn("State", (projection) => projection.state),
  { header: "Behind by", value: (projection) => projection.lag },
  {
    header: "Note",
    value: ({ error, rebuild }) =>
      error ?? (rebuild && `${formatProgress(rebuild.progress)} rebuilt`),
  },
  actionsColumn(({ name }) => (
    <CommandButton
      label="Rebuild"
      done={`${name} is rebuilt`}
      command={() => rebuildToTheEnd(name)}
    />
  )),
];

export function Projections(): ReactNode {
  return (
    <Section title="Read models">
      <ListTable
        name="projections"
        path="/ops/projections"
        columns={COLUMNS}
        idOf={(projection) => projection.name}
        emptyText=""
      />
    </Section>
  );
}

async function rebuildToTheEnd(name: string): Promise<void> {
  let status: Schemas["ProjectionStatus"] | undefined = await call(
    "post",
    "/ops/projections/{id}/rebuild",
    { params: { id: name } },
  );
  while (status?.state === "REBUILDING" && !status.error) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    const { items } = await call("get", "/ops/projections");
    status = items.find((projection) => projection.name === name);
  }
  if (status?.error) {
    throw new Error(status.error);
  }
}
