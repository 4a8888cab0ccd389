// Shows a query's data once it is there, and its error or a loading note otherwise.
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

type LoadedProps<Data> = {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
};

export function Loaded<Data>({
  query,
  children: renderData,
}: LoadedProps<Data>): ReactNode {
  function retry(): void {
    void query.refetch();
  }

  if (query.error) {
    return (
      <p className="error" role="alert">
        {query.error.message} <button onClick={retry}>Try again</button>
      </p>
    );
  }
  if (query.data === undefined) {
    return <p className="muted">Loading…</p>;
  }
  return renderData(query.data);
}
