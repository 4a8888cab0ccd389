// The audit trail: who asked for what, and how it ended.
import { type ReactNode, useState } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { NO_VALUE, formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { Select, type SelectOption } from "../../ui/Select";
import { type Column, Table } from "../../ui/Table";

const POLL_INTERVAL_MS = 5000;

const ANY_OUTCOME = "";
const OUTCOME_OPTIONS: SelectOption[] = [
  { value: ANY_OUTCOME, text: "Any" },
  "OK",
  "DENIED",
  "ERROR",
];

const COLUMNS: Column<Schemas["AuditEvent"]>[] = [
  { header: "Time", cell: (entry) => formatTime(entry.timestamp) },
  { header: "Who", cell: (entry) => entry.actorUsername ?? NO_VALUE },
  { header: "Action", cell: (entry) => entry.action },
  { header: "Target", cell: (entry) => entry.robotId ?? entry.targetType },
  { header: "Outcome", cell: (entry) => <Badge>{entry.outcome}</Badge> },
];

export function AuditCard(): ReactNode {
  const [outcome, setOutcome] = useState(ANY_OUTCOME);
  const auditQuery = useResource(
    "/audit",
    { outcome },
    { pollIntervalMs: POLL_INTERVAL_MS },
  );

  const outcomeFilter = (
    <Select
      label="Outcome"
      value={outcome}
      onChange={setOutcome}
      options={OUTCOME_OPTIONS}
    />
  );
  return (
    <Card title="Audit trail" toolbar={outcomeFilter}>
      <Loaded query={auditQuery}>
        {(page) => (
          <Table rows={page.items} columns={COLUMNS} emptyText="No entries." />
        )}
      </Loaded>
    </Card>
  );
}
