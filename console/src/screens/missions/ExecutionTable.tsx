// The runs of one mission, each with its progress and a link to its history.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { CommandButton } from "../../ui/CommandButton";
import { formatTime } from "../../ui/format";
import { type Column, Table } from "../../ui/Table";

type Execution = Schemas["Execution"];

const COLUMNS: Column<Execution>[] = [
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
  { header: "Step", cell: describeProgress },
  {
    header: "",
    cell: (execution) =>
      !execution.finishedAt && (
        <CancelButton executionId={execution.executionId} />
      ),
  },
];

type ExecutionTableProps = { executions: Execution[] };

export function ExecutionTable({ executions }: ExecutionTableProps): ReactNode {
  return (
    <Table
      rows={executions}
      columns={COLUMNS}
      emptyText="It has not run yet."
    />
  );
}

/** Why it failed, or why it waits, or else which step it is at. */
function describeProgress(execution: Execution): string {
  const stepNumber = (execution.currentStep?.index ?? 0) + 1;
  return (
    execution.errorMessage ??
    execution.waitingReason?.message ??
    `${stepNumber} of ${execution.stepCount}`
  );
}

type CancelButtonProps = { executionId: string };

function CancelButton({ executionId }: CancelButtonProps): ReactNode {
  async function cancel(): Promise<void> {
    await call("post", "/executions/{id}/cancel", {
      params: { id: executionId },
    });
  }

  return (
    <CommandButton requiredRole="Operator" command={cancel}>
      Cancel
    </CommandButton>
  );
}
