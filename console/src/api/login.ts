// The login of this tab.

import type { Schemas } from "./types";

const STORAGE_KEY = "login";

/** This never changes while the page lives, because logging in or out reloads the page. */
export const login: Schemas["LoginResponse"] | null = JSON.parse(
  sessionStorage.getItem(STORAGE_KEY) ?? "null",
);

/** Stores the login for this tab, or forgets it with `null`, and reloads the page. */
export function setLogin(next: Schemas["LoginResponse"] | null): void {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(next));
  location.reload();
}
