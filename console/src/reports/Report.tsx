// What every report has: its period, its map and its rows to choose, and a file to take away.

import { BarChart } from "@mantine/charts";
import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { download } from "../api/client";
import { useResource } from "../api/queries";
import type { ResponseBody, Schemas } from "../api/types";
import { PeriodInputs } from "../history/PeriodInputs";
import { mapOptions, usePublishedMaps } from "../map/useMaps";
import { CommandButton } from "../ui/command/CommandButton";
import { TIME_ZONE, formatTime } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Picker } from "../ui/Picker";
import type { Column } from "../ui/table/column";
import { useUrlState } from "../ui/url";

const USUAL_PERIOD = "24h";
/** More bars than this could not be told apart. The table has all rows. */
const MOST_BARS = 200;
const PERCENT_AXIS = { domain: [0, 100], allowDataOverflow: true };
const GROUPINGS = ["hour", "day", "robot", "point"].map((value) => ({
  value,
  label: `By ${value}`,
}));

type Group = Schemas["ReportGroup"];
type ReportPath =
  `/reports/${"throughput" | "utilisation" | "waiting" | "faults"}`;
type ReportProps<P extends ReportPath> = {
  path: P;
  usualGrouping: Schemas["GroupBy"];
  children: (report: ResponseBody<"get", P>) => ReactNode;
};

export function Report<P extends ReportPath>({
  path,
  usualGrouping,
  children,
}: ReportProps<P>): ReactNode {
  const [from] = useUrlState("from");
  const [to] = useUrlState("to");
  const [map] = useUrlState("map");
  const [groupBy] = useUrlState("by");
  const params = {
    from: from || USUAL_PERIOD,
    to,
    map,
    groupBy: groupBy || usualGrouping,
    timeZone: TIME_ZONE,
  };
  const query = useResource(path, params);
  const heading = query.data as Schemas["ReportHeading"] | undefined;

  return (
    <>
      <Group gap={6} align="end">
        <PeriodInputs from={from || heading?.from} to={to} />
        <Picker
          label="Map"
          name="map"
          anyLabel="All maps"
          options={mapOptions(usePublishedMaps())}
        />
        <Picker
          label="Rows"
          name="by"
          options={GROUPINGS}
          fallback={usualGrouping}
        />
        <CommandButton
          label="Download CSV"
          command={() =>
            download(
              path,
              { ...params, format: "csv" },
              `${path.split("/").at(-1)}.csv`,
            )
          }
        />
      </Group>
      {heading?.unknown && (
        <Notice tone="warn">
          Until {formatTime(heading.unknown.until)}: {heading.unknown.what}.
        </Notice>
      )}
      <Loaded query={query}>{children}</Loaded>
    </>
  );
}

function labelOf(row: Group): string {
  return row.from
    ? formatTime(row.from).replace(/:\d\d$/, "")
    : (row.key ?? "None");
}

export const GROUP_COLUMN: Column<Group> = {
  header: "Row",
  value: (row) => row.key,
  cell: labelOf,
};

export function idOfRow(row: Group): string {
  return `${row.key} ${row.pointId}`;
}

export type Series<Row> = {
  label: string;
  colour: string;
  value: (row: Row) => number;
};

type BarsProps<Row> = { rows: Row[]; series: Series<Row>[]; unit?: string };

export function Bars<Row extends Group>({
  rows,
  series,
  unit,
}: BarsProps<Row>): ReactNode {
  if (rows.length === 0) {
    return null;
  }
  const data = rows.slice(0, MOST_BARS).map((row) => ({
    label: labelOf(row),
    ...Object.fromEntries(
      series.map(({ label, value }) => [label, value(row)]),
    ),
  }));
  return (
    <BarChart
      h={260}
      type="stacked"
      data={data}
      dataKey="label"
      unit={unit}
      yAxisProps={unit === "%" ? PERCENT_AXIS : undefined}
      maxBarWidth={56}
      withLegend
      series={series.map(({ label, colour }) => ({
        name: label,
        color: colour,
      }))}
    />
  );
}
