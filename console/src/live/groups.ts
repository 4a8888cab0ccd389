// Keeps the connection in the hub groups that the mounted screens want, and in no others.
import { useEffect } from "react";
import { hub, isConnected, noteAnswer } from "./connection";

type GroupKind = "Robot" | "TeachSession" | "Replay";

/** A group's kind and id with a space between them, such as `Robot sim-001`. */
type Group = string;

/** The errors of a join that another attempt would not cure. */
const PERMANENT_ERRORS = /not_found|malformed/;

/** One list for each mounted use of `useGroupSubscription`. */
const subscriptions = new Set<Group[]>();

/** The groups that the hub was asked to join. */
const joinedGroups = new Set<Group>();

/** Receives the updates of these robots or sessions while the component is mounted. */
export function useGroupSubscription(kind: GroupKind, ids: string[]): void {
  // The effect depends on this text, because the array is a new one at each render.
  const groupsJson = JSON.stringify(ids.map((id) => `${kind} ${id}`));

  useEffect(() => {
    const groups: Group[] = JSON.parse(groupsJson);
    subscriptions.add(groups);
    syncGroups();

    // Leaving waits for the next sync, so that a group which is wanted again at once stays joined.
    return (): void => {
      subscriptions.delete(groups);
    };
  }, [groupsJson]);
}

/** Joins and leaves only what has changed. A join that failed is tried again at the next call. */
export function syncGroups(): void {
  if (!isConnected()) {
    return;
  }

  const wantedGroups = new Set([...subscriptions].flat());
  for (const group of joinedGroups) {
    if (!wantedGroups.has(group)) {
      leave(group);
    }
  }
  for (const group of wantedGroups) {
    if (!joinedGroups.has(group)) {
      join(group);
    }
  }
}

/** The hub forgets the groups of a connection that has closed. */
export function forgetJoinedGroups(): void {
  joinedGroups.clear();
}

function join(group: Group): void {
  joinedGroups.add(group);
  invoke("Join", group).catch((error: Error) => {
    if (!PERMANENT_ERRORS.test(error.message)) {
      joinedGroups.delete(group);
    }
  });
}

function leave(group: Group): void {
  joinedGroups.delete(group);
  invoke("Leave", group).catch(() => {
    // The worst outcome is updates that nobody reads.
  });
}

/** Calls a hub method such as `JoinRobot` or `LeaveTeachSession`. */
function invoke(verb: "Join" | "Leave", group: Group): Promise<void> {
  const [kind, id] = group.split(" ");
  return hub.invoke(`${verb}${kind}`, id).then(noteAnswer);
}
