// How far each NATS stream has been stored, and the gaps that were noticed in them.
import type { ReactNode } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { formatTime } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

const POLL_INTERVAL_MS = 2000;

const COLUMNS: Column<Schemas["StreamStatus"]>[] = [
  { header: "Stream", cell: (status) => status.stream },
  { header: "Stored", cell: (status) => status.cursor },
  { header: "Backlog", cell: (status) => status.backlog },
];

export function IngestionCard(): ReactNode {
  const ingestionQuery = useResource(
    "/ops/ingestion",
    {},
    { pollIntervalMs: POLL_INTERVAL_MS },
  );

  return (
    <Card title="Ingestion">
      <Loaded query={ingestionQuery}>
        {({ streams, gaps }) => (
          <>
            <Table rows={streams} columns={COLUMNS} emptyText="NATS is away." />
            {gaps.map((gap) => (
              <GapBanner key={gap.noticedAt} gap={gap} />
            ))}
          </>
        )}
      </Loaded>
    </Card>
  );
}

type GapBannerProps = { gap: Schemas["StreamGap"] };

function GapBanner({ gap }: GapBannerProps): ReactNode {
  return (
    <p className="banner warn">
      {formatTime(gap.noticedAt)}, {gap.stream}: {gap.reason}
    </p>
  );
}
