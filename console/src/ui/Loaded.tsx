// Shows a query's answer. When a later request fails, the last answer stays and is marked as old.

import { Loader } from "@mantine/core";
import type { ReactNode } from "react";

import { useIsLive } from "../live/connection";
import { Notice } from "./Notice";

type LoadedProps<Data> = {
  query: { data?: Data; error: Error | null };
  children: (data: Data) => ReactNode;
};

export function Loaded<Data>({
  query,
  children,
}: LoadedProps<Data>): ReactNode {
  const isLive = useIsLive();

  if (query.data === undefined) {
    return query.error ? (
      <Notice tone="bad">{query.error.message}</Notice>
    ) : (
      <Loader size="sm" role="status" aria-label="Loading" />
    );
  }
  return (
    <>
      {query.error && isLive && (
        <Notice tone="warn">
          This may be out of date. {query.error.message}
        </Notice>
      )}
      {children(query.data)}
    </>
  );
}
