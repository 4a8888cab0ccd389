// The connection to the SignalR hub, and whether it is up.
import {
  HubConnectionBuilder,
  HubConnectionState,
  LogLevel,
} from "@microsoft/signalr";
import { useSyncExternalStore } from "react";
import { login } from "../api/login";
import { queryClient } from "../api/queries";

const RETRY_DELAY_MS = 1000;

/** It is `connecting` only until the first attempt has ended. */
export type ConnectionStatus = "connecting" | "connected" | "lost";

export const hub = new HubConnectionBuilder()
  .withUrl("/hubs/realtime", {
    accessTokenFactory: () => login?.accessToken ?? "",
  })
  .configureLogging(LogLevel.None)
  .build();

let status: ConnectionStatus = "connecting";
const statusListeners = new Set<() => void>();

/** Connects and joins the groups that every screen needs. It tries again until that works. */
export async function connect(): Promise<void> {
  try {
    if (hub.state === HubConnectionState.Disconnected) {
      await hub.start();
    }
    await Promise.all([hub.invoke("JoinFleet"), hub.invoke("JoinMissions")]);
    setStatus("connected");
  } catch {
    setStatus("lost");
    setTimeout(connect, RETRY_DELAY_MS);
  }

  // Anything may have changed while there was no connection.
  void queryClient.invalidateQueries();
}

export function reconnect(): void {
  setStatus("lost");
  void connect();
}

export function connectionStatus(): ConnectionStatus {
  return status;
}

export function useConnectionStatus(): ConnectionStatus {
  return useSyncExternalStore(subscribeToStatus, connectionStatus);
}

function setStatus(next: ConnectionStatus): void {
  status = next;
  for (const listener of statusListeners) {
    listener();
  }
}

function subscribeToStatus(listener: () => void): () => void {
  statusListeners.add(listener);
  return () => statusListeners.delete(listener);
}
