// The missions that name a point, or that it runs for a transport.

import type { ReactNode } from "react";

import type { Params, Schemas } from "../api/types";
import { type Column, linkColumn, statusColumn } from "../ui/table/column";
import { ListTable } from "../ui/table/ListTable";

type Usage = Schemas["PointUsage"];

const COLUMNS: Column<Usage>[] = [
  linkColumn(
    "Used by",
    (usage) => `${usage.name} v${usage.version}`,
    (usage) => `/missions/${usage.missionId}`,
  ),
  statusColumn("Status", (usage) => usage.status),
  { header: "How", value: describe },
];

export function PointUsage({ params }: { params: Params }): ReactNode {
  return (
    <ListTable
      name="uses"
      path="/maps/{id}/points/{elementId}/used-by"
      params={params}
      columns={COLUMNS}
      idOf={(usage) => `${usage.missionId} ${usage.version}`}
      emptyText="No mission uses it."
    />
  );
}

function describe(usage: Usage): string {
  const ways = [
    usage.namesIt && "names it",
    usage.isPickMission && "picks here",
    usage.isDropMission && "drops here",
  ];
  return `It ${ways.filter(Boolean).join(", and ")}`;
}
