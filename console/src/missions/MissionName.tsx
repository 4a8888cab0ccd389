// The name of the mission with an id.

import type { ReactNode } from "react";

import { useResource } from "../api/queries";

export function MissionName({ id }: { id?: string | null }): ReactNode {
  return useResource("/missions/{id}", id ? { id } : null).data?.name ?? "…";
}
