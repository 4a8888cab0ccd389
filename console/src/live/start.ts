// Starts the live updates, which run for as long as the page lives.
import { connect, hub, reconnect } from "./connection";
import { forgetJoinedGroups, syncGroups } from "./groups";
import { listenForChanges, refetchStaleQueries } from "./invalidation";
import { listenForTelemetry } from "./telemetry";

const SYNC_INTERVAL_MS = 400;

export function startLiveUpdates(): void {
  listenForChanges();
  listenForTelemetry();

  hub.onclose(() => {
    forgetJoinedGroups();
    reconnect();
  });
  // Otherwise the loss would show only when the connection times out.
  addEventListener("offline", () => void hub.stop());

  setInterval(() => {
    syncGroups();
    refetchStaleQueries();
  }, SYNC_INTERVAL_MS);

  void connect();
}
