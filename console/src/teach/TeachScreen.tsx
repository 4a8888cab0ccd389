// The teach sessions so far, and the way to a new one.

import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { useRobotOptions } from "../robots/useRobotOptions";
import { FormButton } from "../ui/command/FormButton";
import { formatTime } from "../ui/format";
import { Link, Page, Section } from "../ui/layout";
import { type Column, robotColumn, statusColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";
import { navigate } from "../ui/url";

const COLUMNS: Column<Schemas["TeachSession"]>[] = [
  {
    header: "Opened",
    value: (session) => session.createdAt,
    cell: (session) => (
      <Link to={`/teach/${session.teachSessionId}`}>
        {formatTime(session.createdAt)}
      </Link>
    ),
  },
  robotColumn(),
  statusColumn("Status", (session) => session.status),
  { header: "Driver", value: (session) => session.ownerName },
  { header: "Points", value: (session) => session.pointCount },
  { header: "Why", value: (session) => session.errorMessage },
];

export function TeachScreen(): ReactNode {
  const fields = [
    {
      name: "robotId",
      label: "Robot",
      isRequired: true,
      options: useRobotOptions(),
    },
  ];
  return (
    <Page
      title="Teach"
      actions={
        <FormButton
          label="Teach a robot"
          submitLabel="Open session"
          role="Operator"
          isPrimary
          fields={fields}
          onSubmit={openSession}
        />
      }
    >
      <Section title="Sessions">
        <ListTable
          name="sessions"
          path="/teach/sessions"
          params={{ order: "desc" }}
          columns={COLUMNS}
          idOf={(session) => session.teachSessionId}
          emptyText="Nothing has been taught yet. Drive a robot, capture points, and save them as a mission."
        />
      </Section>
    </Page>
  );
}

async function openSession(body: Schemas["NewTeachSession"]): Promise<void> {
  const session = await call("post", "/teach/sessions", { body });
  navigate(`/teach/${session.teachSessionId}`);
}
