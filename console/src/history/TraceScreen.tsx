// The events and messages that followed from one request, each under its cause.

import { Text } from "@mantine/core";
import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { formatTime, toTimestamp } from "../ui/format";
import { Link, Page, Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { pathWith } from "../ui/url";

/** A link to a moment shows this much before and after it. */
const SURROUNDINGS_MS = 60_000;

type TraceNode = Schemas["TraceNode"];

export function TraceScreen({ id }: { id: string }): ReactNode {
  return (
    <Page title="Trace">
      <Section title="From the request to its end">
        <Loaded query={useResource("/traces/{id}", { id })}>
          {(trace) => (
            <>
              <TraceTree nodes={trace.roots} />
              {trace.truncated && (
                <Notice tone="warn">
                  The trace is too long, and is cut off here.
                </Notice>
              )}
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}

function TraceTree({ nodes }: { nodes: TraceNode[] }): ReactNode {
  return (
    <ul className="tree">
      {nodes.map((node) => (
        <li key={node.id}>
          <Text size="sm" py={2}>
            <b>{node.name}</b> {Object.values(node.names ?? {}).join(", ")}{" "}
            {node.reason && <i>{node.reason} </i>}
            <Text span size="xs" c="dimmed">
              {actorName(node)}{" "}
              <Link to={pathToMoment(node.at)}>{formatTime(node.at)}</Link>
            </Text>
          </Text>
          {node.children.length > 0 && <TraceTree nodes={node.children} />}
        </li>
      ))}
    </ul>
  );
}

function pathToMoment(time: string): string {
  // Parsing drops the microseconds, which would put it before the event.
  const atMs = Date.parse(time) + 1;
  return pathWith("/history", {
    from: toTimestamp(atMs - SURROUNDINGS_MS),
    to: toTimestamp(atMs + SURROUNDINGS_MS),
    at: toTimestamp(atMs),
  });
}

/** The user's name if the node has one, or else the kind of actor. */
function actorName(node: TraceNode): string {
  const { username } = node.data as { username?: string };
  return username ?? node.actor.split(":")[0];
}
