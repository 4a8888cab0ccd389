// Why orders failed and alerts were raised.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { formatDuration, inWords } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import type { Column } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { Bars, Report, type Series } from "./Report";

type Cause = Schemas["CauseFigures"] & { kind: string; cause: string };

const SERIES: Series<Schemas["FaultRow"]>[] = [
  { label: "Failed orders", colour: "red.7", value: (row) => row.failures },
  { label: "Alerts", colour: "yellow.7", value: (row) => row.alerts },
];

const COLUMNS: Column<Cause>[] = [
  { header: "Cause", value: (row) => inWords(row.cause) },
  { header: "Of", value: (row) => row.kind },
  { header: "Count", value: (row) => row.count },
  {
    header: "Time between",
    value: (row) => row.meanSecondsBetween,
    cell: (row) => formatDuration(row.meanSecondsBetween),
  },
  {
    header: "Time to recover",
    value: (row) => row.meanSecondsToRecover,
    cell: (row) => formatDuration(row.meanSecondsToRecover),
  },
];

function causesOf(
  kind: string,
  figuresByCause: Record<string, Schemas["CauseFigures"]>,
): Cause[] {
  return Object.entries(figuresByCause).map(([cause, figures]) => ({
    kind,
    cause,
    ...figures,
  }));
}

export function Faults(): ReactNode {
  return (
    <Report path="/reports/faults" usualGrouping="hour">
      {({ total, rows }) => (
        <Section title="Failures and alerts">
          <Facts
            facts={{ "Failed orders": total.failures, Alerts: total.alerts }}
          />
          <Bars rows={rows} series={SERIES} />
          <DataTable
            name="causes"
            rows={[
              ...causesOf("A failed order", total.failuresByCause),
              ...causesOf("An alert", total.alertsByCause),
            ]}
            columns={COLUMNS}
            idOf={(row) => row.kind + row.cause}
            emptyText="Nothing went wrong in this period."
          />
        </Section>
      )}
    </Report>
  );
}
