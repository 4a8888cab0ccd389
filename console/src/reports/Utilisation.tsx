// What robots did with their time.

import type { ReactNode } from "react";

import type { Schemas } from "../api/types";
import { ACTIVITY_COLOURS } from "../map/palette";
import { formatDuration, formatNumber } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import { stateInWords } from "../ui/Status";
import type { Column } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { Bars, GROUP_COLUMN, Report, type Series, idOfRow } from "./Report";

type Row = Schemas["UtilisationRow"];

export function percentSpent(
  figures: Schemas["UtilisationFigures"],
  activity: string,
): number {
  const knownSeconds = Object.values(figures.secondsByActivity).reduce(
    (sum, seconds) => sum + seconds,
    0,
  );
  return Math.round(
    (100 * (figures.secondsByActivity[activity] ?? 0)) / (knownSeconds || 1),
  );
}

export function Utilisation(): ReactNode {
  return (
    <Report path="/reports/utilisation" usualGrouping="robot">
      {(report) => <Figures report={report} />}
    </Report>
  );
}

function Figures({
  report: { total, rows },
}: {
  report: Schemas["UtilisationReport"];
}): ReactNode {
  const activities = Object.entries(ACTIVITY_COLOURS).filter(
    ([activity]) => activity in total.secondsByActivity,
  );
  const series: Series<Row>[] = activities.map(([activity, colour]) => ({
    label: stateInWords(activity),
    colour,
    value: (row) => percentSpent(row, activity),
  }));
  const columns: Column<Row>[] = [
    GROUP_COLUMN,
    ...series.map(({ label, value }) => ({ header: `${label} (%)`, value })),
    { header: "Loaded (m)", value: (row) => Math.round(row.loadedMeters) },
    { header: "Empty (m)", value: (row) => Math.round(row.emptyMeters) },
  ];
  const facts = {
    Working: `${percentSpent(total, "WORKING")}%`,
    Waiting: `${percentSpent(total, "WAITING")}%`,
    "Driven loaded": formatNumber(total.loadedMeters, 0, " m"),
    "Driven empty": formatNumber(total.emptyMeters, 0, " m"),
    "Not recorded":
      total.unknownSeconds > 0
        ? formatDuration(total.unknownSeconds)
        : undefined,
  };

  return (
    <Section title="Robots' time">
      <Facts facts={facts} />
      <Bars rows={rows} series={series} unit="%" />
      <DataTable
        name="utilisation"
        rows={rows}
        columns={columns}
        idOf={idOfRow}
        emptyText="There was no robot in this period."
      />
    </Section>
  );
}
