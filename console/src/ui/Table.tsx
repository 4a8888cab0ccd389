// A table that draws more rows as it is scrolled, because a long one that keeps changing would make
// the map stutter.
import { type ReactNode, type UIEvent, useState } from "react";

const ROWS_PER_BATCH = 30;

export type Column<Row> = {
  /** It is unique in its table, and empty for a column of buttons. */
  header: string;
  cell: (row: Row) => ReactNode;
};

type TableProps<Row> = {
  rows: Row[];
  columns: Column<Row>[];
  /** Shown in place of a table without rows. */
  emptyText: string;
};

export function Table<Row>({
  rows,
  columns,
  emptyText,
}: TableProps<Row>): ReactNode {
  const [shownCount, setShownCount] = useState(ROWS_PER_BATCH);

  function showMoreNearEnd(event: UIEvent<HTMLDivElement>): void {
    const { scrollTop, scrollHeight, clientHeight } = event.currentTarget;
    const isNearEnd = scrollTop + 2 * clientHeight > scrollHeight;
    if (isNearEnd && shownCount < rows.length) {
      setShownCount(shownCount + ROWS_PER_BATCH);
    }
  }

  if (rows.length === 0) {
    return <p className="empty">{emptyText}</p>;
  }
  return (
    <div className="scroll" onScroll={showMoreNearEnd}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.header}>{column.header}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shownCount).map((row, index) => (
            <tr key={index}>
              {columns.map((column) => (
                <td key={column.header}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
