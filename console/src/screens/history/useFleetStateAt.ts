// Loads the fleet as it was at a moment, with one request at a time, however fast the timeline
// moves.
import type { UseQueryResult } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { toTimestamp } from "./period";

/** While a request is under way, it gives the state of an earlier one. */
export function useFleetStateAt(
  timeMs: number,
): UseQueryResult<Schemas["FleetState"]> {
  const [requestedMs, setRequestedMs] = useState(timeMs);
  const query = useResource(
    "/fleet/state",
    { asOf: toTimestamp(requestedMs) },
    { keepPrevious: true },
  );

  useEffect(() => {
    if (!query.isFetching) {
      setRequestedMs(timeMs);
    }
  }, [timeMs, query.isFetching]);

  return query;
}
