// The Teach screen: one teach session, or else the recent sessions and the form that opens a new
// one.
import type { ReactNode } from "react";
import { useAllItems, useResource } from "../../api/queries";
import { Loaded } from "../../ui/Loaded";
import { OpenSessionCard } from "./OpenSessionCard";
import { SessionListCard } from "./SessionListCard";
import { SessionView } from "./SessionView";

const SHOWN_SESSIONS = 20;

type TeachScreenProps = { id?: string };

export function TeachScreen({ id: sessionId }: TeachScreenProps): ReactNode {
  const onlineRobotsQuery = useAllItems("/robots", { connected: true });
  const sessionsQuery = useResource("/teach/sessions", {
    order: "desc",
    limit: SHOWN_SESSIONS,
  });
  const sessionQuery = useResource(
    "/teach/sessions/{id}",
    sessionId ? { id: sessionId } : null,
  );

  if (sessionId) {
    return (
      <Loaded query={sessionQuery}>
        {(session) => <SessionView session={session} />}
      </Loaded>
    );
  }
  return (
    <>
      <SessionListCard sessionsQuery={sessionsQuery} />
      <OpenSessionCard onlineRobotsQuery={onlineRobotsQuery} />
    </>
  );
}
