// Starts the live updates, which run for as long as the page lives.

import { connect, hub, ping, reconnect } from "./connection";
import { forgetJoinedGroups, syncGroups } from "./groups";
import {
  listenForChanges,
  markEverythingStale,
  refetchStaleQueries,
} from "./invalidation";
import { listenForTelemetry } from "./telemetry";

const SYNC_INTERVAL_MS = 500;
const REFETCH_INTERVAL_MS = 800;
/** The hub has no topic for users, maps and some others. Their changes show within this long. */
const POLL_INTERVAL_MS = 3000;

export function startLiveUpdates(): void {
  listenForChanges();
  listenForTelemetry();

  hub.onclose(() => {
    forgetJoinedGroups();
    reconnect();
  });

  setInterval(() => {
    void ping();
    syncGroups();
  }, SYNC_INTERVAL_MS);
  setInterval(refetchStaleQueries, REFETCH_INTERVAL_MS);
  setInterval(markEverythingStale, POLL_INTERVAL_MS);

  void connect();
}
