// The robot messages that the server stored but could not understand.
import type { ReactNode } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const POLL_INTERVAL_MS = 10_000;

const COLUMNS: Column<Schemas["RobotMessage"]>[] = [
  { header: "Time", cell: (message) => formatTime(message.timestamp) },
  { header: "Subject", cell: (message) => message.subject },
  { header: "Reason", cell: (message) => message.reason },
];

export function DeadLettersCard(): ReactNode {
  const deadLettersQuery = useResource(
    "/ops/dead-letters",
    {},
    { pollIntervalMs: POLL_INTERVAL_MS },
  );

  return (
    <Card title="Dead letters">
      <Loaded query={deadLettersQuery}>
        {(page) => (
          <Table
            rows={page.items}
            columns={COLUMNS}
            emptyText="Every robot message was understood."
          />
        )}
      </Loaded>
    </Card>
  );
}
