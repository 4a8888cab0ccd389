// The columns of a table, and the kinds that many tables have.

import { Anchor, Group } from "@mantine/core";
import type { ReactNode } from "react";

import { NO_VALUE, formatTime } from "../format";
import { Link } from "../layout";
import { Status, stateInWords } from "../Status";

const LONGEST_UNBROKEN_NAME = 20;

type Text = string | null | undefined;

export type Column<Row> = {
  header: string;
  /** What it is sorted and searched by. */
  value?: (row: Row) => Text | number;
  /** What is shown, if that is not the value itself. */
  cell?: (row: Row) => ReactNode;
};

/** A name such as `sim-007` stays on one line, unless it is long. */
export function Name({ children }: { children: Text }): ReactNode {
  const isShort = (children ?? "").length <= LONGEST_UNBROKEN_NAME;
  return (
    <span style={{ whiteSpace: isShort ? "nowrap" : undefined }}>
      {children ?? NO_VALUE}
    </span>
  );
}

export function timeColumn<Row>(
  header: string,
  timeOf: (row: Row) => Text,
): Column<Row> {
  return {
    header,
    value: timeOf,
    cell: (row) => (
      <span style={{ whiteSpace: "nowrap" }}>{formatTime(timeOf(row))}</span>
    ),
  };
}

export function statusColumn<Row>(
  header: string,
  stateOf: (row: Row) => string,
): Column<Row> {
  return {
    header,
    value: (row) => stateInWords(stateOf(row)),
    cell: (row) => <Status state={stateOf(row)} />,
  };
}

export function linkColumn<Row>(
  header: string,
  textOf: (row: Row) => Text,
  pathOf: (row: Row) => string,
): Column<Row> {
  return {
    header,
    value: textOf,
    cell: (row) =>
      textOf(row) ? (
        <Link to={pathOf(row)}>
          <Name>{textOf(row)}</Name>
        </Link>
      ) : (
        NO_VALUE
      ),
  };
}

/** Its text is a button that picks the row, on the same screen. */
export function pickColumn<Row>(
  header: string,
  textOf: (row: Row) => string,
  pick: (row: Row) => void,
): Column<Row> {
  return {
    header,
    value: textOf,
    cell: (row) => (
      <Anchor component="button" ta="left" onClick={() => pick(row)}>
        <Name>{textOf(row)}</Name>
      </Anchor>
    ),
  };
}

export function robotColumn<Row extends { robotId?: Text }>(): Column<Row> {
  return linkColumn(
    "Robot",
    (row) => row.robotId,
    (row) => `/robots/${row.robotId}`,
  );
}

export function actionsColumn<Row>(
  buttonsOf: (row: Row) => ReactNode,
): Column<Row> {
  return {
    header: "Actions",
    cell: (row) => (
      <Group gap={4} wrap="nowrap">
        {buttonsOf(row)}
      </Group>
    ),
  };
}
