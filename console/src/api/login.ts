// Who is logged in, and which roles they have.
import type { Schemas } from "./types";

const STORAGE_KEY = "login";

/** Each role includes those before it. */
export const ROLES: Schemas["Role"][] = [
  "Viewer",
  "Operator",
  "Planner",
  "Admin",
];

/** This never changes while the page lives, because logging in or out reloads the page. */
export const login: Schemas["LoginResponse"] | null = JSON.parse(
  sessionStorage.getItem(STORAGE_KEY) ?? "null",
);

/** Stores the login for this tab, or forgets it with `null`, and reloads the page. */
export function setLogin(next: Schemas["LoginResponse"] | null): void {
  sessionStorage.setItem(STORAGE_KEY, JSON.stringify(next));
  location.reload();
}

/** Whether the user has this role or a higher one. */
export function hasRole(role: Schemas["Role"]): boolean {
  if (!login) {
    return false;
  }
  const requiredRank = ROLES.indexOf(role);
  return login.user.roles.some(
    (ownRole) => ROLES.indexOf(ownRole) >= requiredRank,
  );
}
