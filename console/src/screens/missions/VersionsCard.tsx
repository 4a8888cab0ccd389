// A mission's versions, and on request what one of them changed.
import { type ReactNode, useState } from "react";
import { useAllItems, useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Badge } from "../../ui/Badge";
import { Card } from "../../ui/Card";
import { Loaded } from "../../ui/Loaded";
import { type Column, Table } from "../../ui/Table";
import { describeStep } from "./steps";

const CHANGE_COLUMNS: Column<Schemas["StepChange"]>[] = [
  { header: "Change", cell: ({ change }) => <Badge>{change}</Badge> },
  { header: "Before", cell: ({ before }) => before && describeStep(before) },
  { header: "After", cell: ({ after }) => after && describeStep(after) },
];

type VersionsCardProps = { missionId: string };

export function VersionsCard({ missionId }: VersionsCardProps): ReactNode {
  const versionsQuery = useAllItems("/missions/{id}/versions", {
    id: missionId,
  });
  const [comparedVersion, setComparedVersion] = useState<number>();
  const diffParams = comparedVersion
    ? { id: missionId, n: comparedVersion }
    : null;
  const diffQuery = useResource("/missions/{id}/versions/{n}/diff", diffParams);

  return (
    <Card title="Versions">
      <Loaded query={versionsQuery}>
        {(versions) => (
          <VersionTable versions={versions} onCompare={setComparedVersion} />
        )}
      </Loaded>
      {comparedVersion && (
        <Loaded query={diffQuery}>
          {(diff) => (
            <Table
              rows={diff.changes}
              columns={CHANGE_COLUMNS}
              emptyText="Nothing changed."
            />
          )}
        </Loaded>
      )}
    </Card>
  );
}

type VersionTableProps = {
  /** Oldest first. */
  versions: Schemas["MissionVersion"][];
  onCompare: (version: number) => void;
};

function VersionTable({ versions, onCompare }: VersionTableProps): ReactNode {
  function renderChangesButton(row: Schemas["MissionVersion"]): ReactNode {
    const hasPredecessor = row !== versions[0];
    return (
      hasPredecessor && (
        <button onClick={() => onCompare(row.version)}>Changes</button>
      )
    );
  }

  const columns: Column<Schemas["MissionVersion"]>[] = [
    { header: "Version", cell: (row) => row.version },
    { header: "Status", cell: (row) => <Badge>{row.status}</Badge> },
    { header: "Steps", cell: (row) => row.steps.length },
    { header: "", cell: renderChangesButton },
  ];
  return <Table rows={versions} columns={columns} emptyText="" />;
}
