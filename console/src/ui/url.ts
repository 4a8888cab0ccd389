// The part of the URL after `#`, which holds the screen and the state of its view.

import { useSyncExternalStore } from "react";

export type UrlState = Record<string, string | null | undefined>;

export function usePath(): string {
  return useSyncExternalStore(subscribe, currentPath);
}

/** A value that is kept in the URL, so that a link and a reload keep it. Empty means none. */
export function useUrlState(name: string): [string, (value: string) => void] {
  const value = useSyncExternalStore(
    subscribe,
    () => currentQuery().get(name) ?? "",
  );
  return [value, (next): void => setUrlState({ [name]: next })];
}

export function setUrlState(changes: UrlState): void {
  const state = { ...Object.fromEntries(currentQuery()), ...changes };
  navigate(pathWith(currentPath(), state), { replace: true });
}

export function pathWith(path: string, state: UrlState): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(state)) {
    if (value) {
      query.set(name, value);
    }
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

export function navigate(path: string, options?: { replace?: boolean }): void {
  if (options?.replace) {
    history.replaceState(null, "", `#${path}`);
  } else {
    history.pushState(null, "", `#${path}`);
  }
  dispatchEvent(new Event("hashchange"));
}

function currentPath(): string {
  return location.hash.slice(1).split("?")[0] || "/";
}

function currentQuery(): URLSearchParams {
  return new URLSearchParams(location.hash.split("?")[1]);
}

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}
