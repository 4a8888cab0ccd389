// Hooks that read the API through the one cache. A query's key starts with its path, by which the
// hub invalidates it. With `null` for the params, a hook asks nothing.

import {
  type InfiniteData,
  QueryClient,
  type UseInfiniteQueryResult,
  type UseQueryResult,
  keepPreviousData,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";

import {
  type Page,
  type Versioned,
  call,
  callVersioned,
  fetchAllItems,
  fetchPage,
} from "./client";
import type { ListItem, Params, Path, ResponseBody } from "./types";

const LIST_PAGE_SIZE = 200;

export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" } },
});

type ResourceOptions = {
  /** It is asked for once, such as a moment in the past. Until a new answer comes, the last stays. */
  neverChanges?: boolean;
};

export function useResource<P extends Path>(
  path: P,
  params: Params | null = {},
  options: ResourceOptions = {},
): UseQueryResult<ResponseBody<"get", P>> {
  return useQuery({
    queryKey: [path, params],
    queryFn: () => call("get", path, { params: params ?? {} }),
    enabled: params !== null,
    staleTime: options.neverChanges ? "static" : 0,
    placeholderData: options.neverChanges ? keepPreviousData : undefined,
  });
}

/** The same with its ETag, for what the user may go on to edit. */
export function useVersioned<P extends Path>(
  path: P,
  params: Params | null,
): UseQueryResult<Versioned<ResponseBody<"get", P>>> {
  return useQuery({
    queryKey: [path, params, "versioned"],
    queryFn: () => callVersioned("get", path, { params: params ?? {} }),
    enabled: params !== null,
  });
}

/** Every page of a list that does not grow with time, such as that of the robots. */
export function useAllItems<P extends Path>(
  path: P,
  params: Params | null = {},
): UseQueryResult<ListItem<P>[]> {
  return useQuery({
    queryKey: [path, params, "all"],
    queryFn: () => fetchAllItems(path, params ?? {}),
    enabled: params !== null,
  });
}

/** The first pages of a list, and a way to get more. */
export function usePages<P extends Path>(
  path: P,
  params: Params,
): UseInfiniteQueryResult<InfiniteData<Page<ListItem<P>>>> {
  return useInfiniteQuery({
    queryKey: [path, params, "pages"],
    queryFn: ({ pageParam }) =>
      fetchPage(path, { limit: LIST_PAGE_SIZE, ...params, cursor: pageParam }),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
  });
}

/** Reads again all that is on the screen. */
export async function refreshAll(): Promise<void> {
  await queryClient.invalidateQueries();
}
