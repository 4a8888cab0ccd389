// A column of free-form data. It shows the beginning, and all of it on a click.

import { Anchor, Code } from "@mantine/core";
import { modals } from "@mantine/modals";

import type { Column } from "./column";

const SHOWN_LETTERS = 70;

export function jsonColumn<Row>(
  header: string,
  dataOf: (row: Row) => unknown,
): Column<Row> {
  function textOf(row: Row): string {
    return JSON.stringify(dataOf(row) ?? null);
  }

  function showAll(row: Row): void {
    modals.open({
      title: header,
      size: "lg",
      children: (
        <Code block style={{ whiteSpace: "pre-wrap" }}>
          {JSON.stringify(dataOf(row), null, 2)}
        </Code>
      ),
    });
  }

  return {
    header,
    value: textOf,
    cell: (row) => (
      <Anchor
        component="button"
        ff="monospace"
        fz="xs"
        ta="left"
        style={{ whiteSpace: "nowrap" }}
        onClick={() => showAll(row)}
      >
        {shortened(textOf(row))}
      </Anchor>
    ),
  };
}

function shortened(text: string): string {
  return text.length > SHOWN_LETTERS
    ? `${text.slice(0, SHOWN_LETTERS)}…`
    : text;
}
