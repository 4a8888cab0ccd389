// The one table: it filters, sorts and pages its rows, and keeps that state in the URL.

import {
  Group,
  Pagination,
  Table,
  TextInput,
  UnstyledButton,
} from "@mantine/core";
import {
  type ColumnDef,
  type Header,
  getCoreRowModel,
  getFilteredRowModel,
  getSortedRowModel,
  useReactTable,
} from "@tanstack/react-table";
import { type ReactNode, useMemo } from "react";

import { NO_VALUE, compareNames } from "../format";
import { Hint } from "../layout";
import { setUrlState, useUrlState } from "../url";
import type { Column } from "./column";

const ROWS_PER_PAGE = 20;
/** So few rows need no filter. */
const FEW_ROWS = 8;
const DESCENDING = "-";
const ARROWS = { asc: " ↑", desc: " ↓" };
const ARIA_SORT = { asc: "ascending", desc: "descending" } as const;

export type DataTableProps<Row> = {
  /** What the rows are, such as `tasks`. It also names the table's state in the URL. */
  name: string;
  rows: Row[];
  columns: Column<Row>[];
  /** A row keeps its buttons and dialogs by this, however the list changes. */
  idOf: (row: Row) => string | number;
  emptyText: string;
  /** The header of the column that it is sorted by, until the user picks another. */
  sortedBy?: string;
  filters?: ReactNode;
  footer?: ReactNode;
};

export function DataTable<Row>({
  name,
  rows,
  columns,
  idOf,
  emptyText,
  sortedBy,
  filters,
  footer,
}: DataTableProps<Row>): ReactNode {
  const [search] = useUrlState(`${name}.find`);
  const [pickedOrder] = useUrlState(`${name}.sort`);
  const order = pickedOrder || sortedBy;
  const [pageText, setPage] = useUrlState(`${name}.page`);

  const sorting = useMemo(
    () =>
      order
        ? [
            {
              id: order.replace(DESCENDING, ""),
              desc: order.startsWith(DESCENDING),
            },
          ]
        : [],
    [order],
  );
  const table = useReactTable({
    data: rows,
    columns: columns.map(definitionOf),
    state: { globalFilter: search, sorting },
    autoResetAll: false,
    getColumnCanGlobalFilter: () => true,
    getCoreRowModel: getCoreRowModel(),
    getFilteredRowModel: getFilteredRowModel(),
    getSortedRowModel: getSortedRowModel(),
  });

  const found = table.getRowModel().rows;
  const pageCount = Math.ceil(found.length / ROWS_PER_PAGE);
  const page = Math.min(Number(pageText) || 1, pageCount);
  const shown = found.slice((page - 1) * ROWS_PER_PAGE, page * ROWS_PER_PAGE);
  const isSearchable = rows.length > FEW_ROWS || search !== "";

  return (
    <>
      {(filters || isSearchable) && (
        <Group gap={6} align="end">
          {filters}
          {isSearchable && (
            <TextInput
              size="xs"
              type="search"
              aria-label={`Find in ${name}`}
              placeholder="Find…"
              value={search}
              onChange={(event) =>
                setUrlState({
                  [`${name}.find`]: event.currentTarget.value,
                  [`${name}.page`]: null,
                })
              }
            />
          )}
        </Group>
      )}
      {found.length === 0 ? (
        <Hint>{search ? "Nothing matches." : emptyText}</Hint>
      ) : (
        <div
          style={{ overflowX: "auto" }}
          tabIndex={0}
          role="group"
          aria-label={name}
        >
          <Table highlightOnHover verticalSpacing={5}>
            <Table.Thead>
              <Table.Tr>
                {table.getFlatHeaders().map((header) => (
                  <HeaderCell
                    key={header.id}
                    tableName={name}
                    header={header}
                  />
                ))}
              </Table.Tr>
            </Table.Thead>
            <Table.Tbody>
              {shown.map(({ original }) => (
                <Table.Tr key={idOf(original)}>
                  {columns.map((column) => (
                    <Table.Td key={column.header}>
                      {contentOf(column, original)}
                    </Table.Td>
                  ))}
                </Table.Tr>
              ))}
            </Table.Tbody>
          </Table>
        </div>
      )}
      {(pageCount > 1 || footer) && (
        <Group gap="xs">
          <Pagination
            size="sm"
            siblings={0}
            withControls={false}
            hideWithOnePage
            total={pageCount}
            value={page}
            onChange={(next) => setPage(String(next))}
          />
          {footer ?? <Hint>{found.length} in all</Hint>}
        </Group>
      )}
    </>
  );
}

function definitionOf<Row>({ header, value }: Column<Row>): ColumnDef<Row> {
  return {
    id: header,
    accessorFn: (row) => value?.(row) ?? undefined,
    enableSorting: value !== undefined,
    sortUndefined: "last",
    sortingFn: (one, other, id) =>
      compareValues(one.getValue(id), other.getValue(id)),
  };
}

function compareValues(one: unknown, other: unknown): number {
  return typeof one === "number" && typeof other === "number"
    ? one - other
    : compareNames(String(one), String(other));
}

function contentOf<Row>({ cell, value }: Column<Row>, row: Row): ReactNode {
  return cell ? cell(row) : (value?.(row) ?? NO_VALUE);
}

type HeaderCellProps<Row> = { tableName: string; header: Header<Row, unknown> };

function HeaderCell<Row>({
  tableName,
  header: { column },
}: HeaderCellProps<Row>): ReactNode {
  const direction = column.getIsSorted();

  function sort(): void {
    const order = direction === "asc" ? DESCENDING + column.id : column.id;
    setUrlState({ [`${tableName}.sort`]: direction === "desc" ? null : order });
  }

  return (
    <Table.Th
      aria-sort={direction ? ARIA_SORT[direction] : undefined}
      c="dimmed"
      fz="xs"
      style={{ whiteSpace: "nowrap" }}
    >
      {column.getCanSort() ? (
        <UnstyledButton fz="inherit" onClick={sort}>
          {column.id}
          {direction && ARROWS[direction]}
        </UnstyledButton>
      ) : (
        column.id
      )}
    </Table.Th>
  );
}
