// Who is logged in, and which roles they have now.

import { login } from "./login";
import { useResource } from "./queries";
import type { Schemas } from "./types";

/** Each role includes those before it. */
export const ROLES: Schemas["Role"][] = [
  "Viewer",
  "Operator",
  "Planner",
  "Admin",
];

export function useUser(): Schemas["User"] {
  return useResource("/auth/me").data ?? login!.user;
}

export function useHasRole(role: Schemas["Role"]): boolean {
  return holdsRole(useUser(), role);
}

export function holdsRole(
  user: Schemas["User"],
  role: Schemas["Role"],
): boolean {
  return user.roles.some(
    (ownRole) => ROLES.indexOf(ownRole) >= ROLES.indexOf(role),
  );
}
