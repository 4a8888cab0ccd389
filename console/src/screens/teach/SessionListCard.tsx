// The recent teach sessions, each with a link to it.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ResponseBody, Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const COLUMNS: Column<Schemas["TeachSession"]>[] = [
  {
    header: "Opened",
    cell: (session) => (
      <Link href={`/teach/${session.teachSessionId}`}>
        {formatTime(session.createdAt)}
      </Link>
    ),
  },
  { header: "Robot", cell: (session) => session.robotId },
  { header: "Points", cell: (session) => session.pointCount },
  { header: "Status", cell: (session) => <Badge>{session.status}</Badge> },
];

type SessionListCardProps = {
  sessionsQuery: UseQueryResult<ResponseBody<"get", "/teach/sessions">>;
};

export function SessionListCard({
  sessionsQuery,
}: SessionListCardProps): ReactNode {
  return (
    <Card title="Sessions">
      <Loaded query={sessionsQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={COLUMNS}
            emptyText="Nothing has been taught yet."
          />
        )}
      </Loaded>
    </Card>
  );
}
