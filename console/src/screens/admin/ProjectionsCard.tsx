// How far each read model is behind its log, and a button that rebuilds it.
import type { ReactNode } from "react";
import { call } from "../../api/client";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { CommandButton } from "../../ui/CommandButton";
import { formatNumber } from "../../ui/format";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";

type Projection = Schemas["ProjectionStatus"];

const POLL_INTERVAL_MS = 1000;

const COLUMNS: Column<Projection>[] = [
  {
    header: "Name",
    cell: (projection) => (
      <>
        {projection.name} <span className="error">{projection.error}</span>
      </>
    ),
  },
  { header: "State", cell: (projection) => <Badge>{projection.state}</Badge> },
  { header: "Lag", cell: (projection) => projection.lag },
  {
    header: "",
    cell: (projection) => <RebuildControl projection={projection} />,
  },
];

export function ProjectionsCard(): ReactNode {
  const projectionsQuery = useResource(
    "/ops/projections",
    {},
    { pollIntervalMs: POLL_INTERVAL_MS },
  );

  return (
    <Card title="Projections">
      <Loaded query={projectionsQuery}>
        {(page) => <Table rows={page.items} columns={COLUMNS} emptyText="" />}
      </Loaded>
    </Card>
  );
}

type RebuildControlProps = { projection: Projection };

/** The progress of a rebuild that is under way, or else the button that starts one. */
function RebuildControl({ projection }: RebuildControlProps): ReactNode {
  const { name, rebuild } = projection;

  async function startRebuild(): Promise<void> {
    await call("post", "/ops/projections/{id}/rebuild", {
      params: { id: name },
    });
  }

  if (rebuild) {
    return (
      <>
        <progress value={rebuild.progress} />{" "}
        {formatNumber(rebuild.secondsLeft, 0, " s")}
      </>
    );
  }
  return <CommandButton command={startRebuild}>Rebuild</CommandButton>;
}
