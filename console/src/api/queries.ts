// Hooks that read the API through a shared cache. A query's key starts with its path, by which the
// hub invalidates it.
import {
  QueryClient,
  type UseQueryResult,
  keepPreviousData,
  useQuery,
} from "@tanstack/react-query";
import { call, fetchAllItems } from "./client";
import type { ListItem, Params, Path, ResponseBody } from "./types";

const DEFAULT_MAX_ITEMS = 100_000;

export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" } },
});

type ResourceOptions = {
  pollIntervalMs?: number;
  /** Shows the answer for the last params while that for the new ones loads. */
  keepPrevious?: boolean;
};

/** The answer to one GET request. With `null` for the params, it asks nothing. */
export function useResource<P extends Path>(
  path: P,
  params: Params | null = {},
  options: ResourceOptions = {},
): UseQueryResult<ResponseBody<"get", P>> {
  return useQuery({
    queryKey: [path, params],
    queryFn: () => call("get", path, { params: params ?? {} }),
    enabled: params !== null,
    refetchInterval: options.pollIntervalMs,
    placeholderData: options.keepPrevious ? keepPreviousData : undefined,
  });
}

/**
 * The items on every page of a list, up to `maxItems`. With `null` for the params, it asks nothing.
 */
export function useAllItems<P extends Path>(
  path: P,
  params: Params | null = {},
  maxItems = DEFAULT_MAX_ITEMS,
): UseQueryResult<ListItem<P>[]> {
  return useQuery({
    queryKey: [path, params, "all"],
    queryFn: () => fetchAllItems(path, params ?? {}, maxItems),
    enabled: params !== null,
  });
}
