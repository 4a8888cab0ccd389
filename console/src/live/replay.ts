// The messages that a replay sends through the hub.

import { useEffect, useState } from "react";

import { hub } from "./connection";
import { useGroupSubscription } from "./groups";

const RENDER_INTERVAL_MS = 200;
/** It comes first, and again after each jump to another moment. */
const STARTING_STATE = "robot.state.snapshot";

export type ReplayedMessage = {
  replaySessionId: string;
  timestamp: string;
  subject: string;
  payload: unknown;
};

/** The last message on each subject. */
export function useReplayedMessages(replayId: string): ReplayedMessage[] {
  const [messages, setMessages] = useState<ReplayedMessage[]>([]);

  useEffect(() => {
    const lastBySubject = new Map<string, ReplayedMessage>();

    function receive({ payload }: { payload: ReplayedMessage }): void {
      if (payload.replaySessionId !== replayId) {
        return;
      }
      if (payload.subject === STARTING_STATE) {
        lastBySubject.clear();
      }
      lastBySubject.set(payload.subject, payload);
    }

    hub.on("replay.event", receive);
    const timer = setInterval(
      () => setMessages([...lastBySubject.values()]),
      RENDER_INTERVAL_MS,
    );
    return (): void => {
      hub.off("replay.event", receive);
      clearInterval(timer);
    };
  }, [replayId]);
  useGroupSubscription("Replay", [replayId]);

  return messages;
}
