// The connection to the SignalR hub, and whether what it delivers is live.

import {
  HubConnectionBuilder,
  HubConnectionState,
  LogLevel,
} from "@microsoft/signalr";
import { useSyncExternalStore } from "react";

import { login } from "../api/login";
import { refreshAll } from "../api/queries";

const RETRY_DELAY_MS = 1000;
/** A link can stall without closing. It counts as lost when a ping has had no answer for so long. */
const LONGEST_SILENCE_MS = 1200;
const READING_TIME_MS = 100;

export const hub = new HubConnectionBuilder()
  .withUrl("/hubs/realtime?packed=true", {
    accessTokenFactory: () => login?.accessToken ?? "",
  })
  .configureLogging(LogLevel.None)
  .build();

let isJoined = false;
/** The first attempt to connect is given the benefit of the doubt. */
let isLive = true;
let isPinging = false;
let silenceTimer: number | undefined;
const listeners = new Set<() => void>();

/** Connects and joins the groups that every screen needs. It tries again until that works. */
export async function connect(): Promise<void> {
  try {
    if (hub.state === HubConnectionState.Disconnected) {
      await hub.start();
    }
    await Promise.all([hub.invoke("JoinFleet"), hub.invoke("JoinMissions")]);
    isJoined = true;
    setLive(true);
  } catch {
    setLive(false);
    setTimeout(connect, RETRY_DELAY_MS);
  }
}

export function reconnect(): void {
  isJoined = false;
  setLive(false);
  void connect();
}

export function isConnected(): boolean {
  return isJoined;
}

export async function ping(): Promise<void> {
  if (!isJoined || isPinging) {
    return;
  }
  isPinging = true;
  awaitAnswer();
  try {
    await hub.invoke("Ping");
    setLive(true);
  } catch {
    // The connection has closed, and says so itself.
  }
  isPinging = false;
  clearTimeout(silenceTimer);
}

/** The hub answers in order, so a ping may wait behind many joins. Each of those answers counts. */
export function noteAnswer(): void {
  if (isPinging) {
    awaitAnswer();
  }
}

export function useIsLive(): boolean {
  return useSyncExternalStore(subscribe, () => isLive);
}

function awaitAnswer(): void {
  clearTimeout(silenceTimer);
  silenceTimer = window.setTimeout(() => {
    // If the page itself was busy, the answer may only be waiting to be read.
    silenceTimer = window.setTimeout(() => setLive(false), READING_TIME_MS);
  }, LONGEST_SILENCE_MS);
}

function setLive(next: boolean): void {
  if (next === isLive) {
    return;
  }
  isLive = next;
  listeners.forEach((listener) => listener());
  // Anything may have changed meanwhile. A login that has ended shows in these answers too.
  void refreshAll();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
