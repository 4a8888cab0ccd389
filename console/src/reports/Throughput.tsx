// How many orders have ended, and how long they took.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { formatDuration } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import type { Column } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { Bars, GROUP_COLUMN, Report, type Series, idOfRow } from "./Report";

type Row = Schemas["ThroughputRow"];

const SERIES: Series<Row>[] = [
  {
    label: "On time",
    colour: "teal.7",
    value: (row) => row.completed - row.late,
  },
  { label: "Late", colour: "yellow.7", value: (row) => row.late },
  { label: "Failed", colour: "red.7", value: (row) => row.failed },
  { label: "Canceled", colour: "gray.6", value: (row) => row.canceled },
];

const COLUMNS: Column<Row>[] = [
  GROUP_COLUMN,
  ...SERIES.map(({ label, value }) => ({ header: label, value })),
  {
    header: "Usual time",
    value: (row) => row.leadSeconds.p50,
    cell: (row) => formatDuration(row.leadSeconds.p50),
  },
  {
    header: "95% within",
    value: (row) => row.leadSeconds.p95,
    cell: (row) => formatDuration(row.leadSeconds.p95),
  },
];

export function Throughput(): ReactNode {
  return (
    <Report path="/reports/throughput" usualGrouping="hour">
      {({ total, rows }) => (
        <Section title="Orders">
          <Facts
            facts={{
              Completed: total.completed,
              "Of those, late": total.late,
              Failed: total.failed,
              Canceled: total.canceled,
              "Usual wait for a robot": formatDuration(total.queueSeconds.p50),
              "Usual time in all": formatDuration(total.leadSeconds.p50),
              "95% within": formatDuration(total.leadSeconds.p95),
            }}
          />
          <Bars rows={rows} series={SERIES} />
          <DataTable
            name="throughput"
            rows={rows}
            columns={COLUMNS}
            idOf={idOfRow}
            emptyText="No order ended in this period."
          />
        </Section>
      )}
    </Report>
  );
}
