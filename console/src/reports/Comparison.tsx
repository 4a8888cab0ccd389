// The fleets of some studies, side by side.

import { useQueries } from "@tanstack/react-query";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { labelOfVersion } from "../map/useMaps";
import { formatDuration } from "../ui/format";
import { Section } from "../ui/layout";
import type { Column } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { Bars, GROUP_COLUMN, type Series, idOfRow } from "./Report";
import { percentSpent } from "./Utilisation";

type Fleet = Schemas["StudyResult"] & { key: string };

const SERIES: Series<Fleet>[] = [
  {
    label: "Completed",
    colour: "teal.7",
    value: (fleet) => fleet.throughput.total.completed,
  },
  {
    label: "Failed",
    colour: "red.7",
    value: (fleet) => fleet.throughput.total.failed,
  },
  {
    label: "Unfinished",
    colour: "gray.6",
    value: (fleet) => fleet.unfinishedOrders,
  },
];

const COLUMNS: Column<Fleet>[] = [
  { ...GROUP_COLUMN, header: "Fleet" },
  ...SERIES.map(({ label, value }) => ({ header: label, value })),
  { header: "Skipped", value: (fleet) => fleet.skippedOrders },
  { header: "Late", value: (fleet) => fleet.throughput.total.late },
  {
    header: "Usual time",
    cell: (fleet) => formatDuration(fleet.throughput.total.leadSeconds.p50),
  },
  {
    header: "Working (%)",
    value: (fleet) => percentSpent(fleet.utilisation.total, "WORKING"),
  },
  {
    header: "Waiting (%)",
    value: (fleet) => percentSpent(fleet.utilisation.total, "WAITING"),
  },
];

type ComparisonProps = { studyIds: string[]; maps: Schemas["MapVersion"][] };

export function Comparison({ studyIds, maps }: ComparisonProps): ReactNode {
  const queries = studyIds.map((id) => ({
    queryKey: ["/sim/studies/{id}", { id }],
    queryFn: (): Promise<Schemas["Study"]> =>
      call("get", "/sim/studies/{id}", { params: { id } }),
  }));
  const studies = useQueries({ queries }).flatMap((query) => query.data ?? []);

  const fleets = studies.flatMap((study, index) => {
    const mapName = labelOfVersion(maps, study.mapVersionId) ?? "a map";
    return study.results.map((result) => ({
      ...result,
      key: `${result.robots} on ${mapName} (study ${index + 1})`,
    }));
  });
  if (fleets.length === 0) {
    return null;
  }
  return (
    <Section title="Side by side">
      <Bars rows={fleets} series={SERIES} />
      <DataTable
        name="fleets"
        rows={fleets}
        columns={COLUMNS}
        idOf={idOfRow}
        emptyText=""
      />
    </Section>
  );
}
