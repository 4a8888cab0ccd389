// Where robots waited, as heat on the floor, and for whom.

import { SimpleGrid } from "@mantine/core";
import { type ReactNode, useMemo } from "react";

import type { Schemas } from "../api/types";
import { MapView } from "../map/MapView";
import { LevelPicker, useFloor } from "../map/useFloor";
import { useMapLayout } from "../map/useMapLayout";
import { chooseMap, usePublishedMaps } from "../map/useMaps";
import { formatDuration, inWords } from "../ui/format";
import { Facts, Section } from "../ui/layout";
import type { Column } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { useUrlState } from "../ui/url";
import { Bars, GROUP_COLUMN, Report, idOfRow } from "./Report";

type Row = Schemas["WaitingRow"];

const COLUMNS: Column<Row>[] = [
  GROUP_COLUMN,
  { header: "Waits", value: (row) => row.waits },
  {
    header: "Time",
    value: (row) => row.seconds,
    cell: (row) => formatDuration(row.seconds),
  },
  {
    header: "Mostly",
    value: (row) => inWords(largestOf(row.secondsByCause) ?? ""),
  },
  { header: "Mostly for", value: (row) => largestOf(row.secondsByBlocker) },
];

function largestOf(secondsByName: Record<string, number>): string | undefined {
  return Object.keys(secondsByName).sort(
    (one, other) => secondsByName[other] - secondsByName[one],
  )[0];
}

export function Waiting(): ReactNode {
  return (
    <Report path="/reports/waiting" usualGrouping="point">
      {({ total, rows, groupBy }) => (
        <SimpleGrid cols={{ base: 1, lg: 2 }} spacing="sm">
          {groupBy === "point" ? (
            <HeatMap rows={rows} />
          ) : (
            <Section title="Seconds of waiting">
              <Bars
                rows={rows}
                series={[
                  {
                    label: "Waiting",
                    colour: "yellow.7",
                    value: (row) => Math.round(row.seconds),
                  },
                ]}
                unit=" s"
              />
            </Section>
          )}
          <Section title="Waits">
            <Facts
              facts={{
                Waits: total.waits,
                "In all": formatDuration(total.seconds),
                "Mostly for": largestOf(total.secondsByBlocker) ?? null,
              }}
            />
            <DataTable
              name="waits"
              rows={rows}
              columns={COLUMNS}
              idOf={idOfRow}
              emptyText="No robot waited in this period."
            />
          </Section>
        </SimpleGrid>
      )}
    </Report>
  );
}

function HeatMap({ rows }: { rows: Row[] }): ReactNode {
  const [pickedMapId] = useUrlState("map");
  const floor = useFloor(
    useMapLayout(chooseMap(usePublishedMaps(), pickedMapId, [])?.mapVersionId),
  );

  // The longest waits come first. A circle's area stands for the time.
  const heatByNode = useMemo(
    () =>
      new Map(
        rows.map((row) => [
          row.pointId ?? "",
          Math.sqrt(row.seconds / rows[0].seconds),
        ]),
      ),
    [rows],
  );
  return (
    <Section
      title="Where robots waited"
      actions={<LevelPicker floor={floor} />}
    >
      <MapView floor={floor} heatByNode={heatByNode} />
    </Section>
  );
}
