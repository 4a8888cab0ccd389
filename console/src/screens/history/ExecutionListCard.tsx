// The recent executions of all missions, each with a link to its timeline.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const SHOWN_EXECUTIONS = 20;

const COLUMNS: Column<Schemas["Execution"]>[] = [
  {
    header: "Asked",
    cell: (execution) => (
      <Link href={`/history/${execution.executionId}`}>
        {formatTime(execution.requestedAt)}
      </Link>
    ),
  },
  { header: "Robot", cell: (execution) => execution.robotId },
  { header: "Status", cell: (execution) => <Badge>{execution.status}</Badge> },
];

export function ExecutionListCard(): ReactNode {
  const executionsQuery = useResource("/executions", {
    order: "desc",
    limit: SHOWN_EXECUTIONS,
  });

  return (
    <Card title="Executions">
      <Loaded query={executionsQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={COLUMNS}
            emptyText="Nothing has run yet."
          />
        )}
      </Loaded>
    </Card>
  );
}
