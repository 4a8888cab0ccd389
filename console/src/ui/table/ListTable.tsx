// A table of one of the API's lists. It says when there is more than it has loaded.

import { Button } from "@mantine/core";
import { type ReactNode, useMemo } from "react";

import { usePages } from "../../api/queries";
import type { ListItem, Params, Path } from "../../api/types";
import { Hint } from "../layout";
import { Loaded } from "../Loaded";
import { DataTable, type DataTableProps } from "./DataTable";

type ListTableProps<P extends Path> = Omit<
  DataTableProps<ListItem<P>>,
  "rows" | "footer"
> & {
  path: P;
  params?: Params;
  /** Leaves out the rows that no parameter can. */
  shows?: (item: ListItem<P>) => boolean;
};

export function ListTable<P extends Path>({
  path,
  params = {},
  shows = showsAll,
  ...table
}: ListTableProps<P>): ReactNode {
  const query = usePages(path, params);
  const rows = useMemo(
    () => query.data?.pages.flatMap((page) => page.items.filter(shows)) ?? [],
    [query.data, shows],
  );

  const footer = query.hasNextPage ? (
    <>
      <Hint>Finding and sorting cover the {rows.length} that are loaded.</Hint>
      <Button
        size="compact-xs"
        variant="default"
        loading={query.isFetchingNextPage}
        onClick={() => query.fetchNextPage()}
      >
        Load more
      </Button>
    </>
  ) : undefined;

  // The filters stay while an answer loads, so that none loses the focus.
  return (
    <Loaded query={{ data: rows, error: query.error }}>
      {() => (
        <DataTable
          {...table}
          rows={rows}
          footer={footer}
          emptyText={query.data ? table.emptyText : "Loading…"}
        />
      )}
    </Loaded>
  );
}

function showsAll(): boolean {
  return true;
}
