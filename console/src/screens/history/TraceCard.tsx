// The events and messages of one execution, as a tree in which each is listed under its cause.
import type { ReactNode } from "react";
import { Link } from "wouter";
import { useResource } from "../../api/queries";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/Card";
import { Loaded } from "../../ui/Loaded";

type TraceNode = Schemas["TraceNode"];

type TraceCardProps = { executionId: string };

export function TraceCard({ executionId }: TraceCardProps): ReactNode {
  const traceQuery = useResource("/traces/{id}", { id: executionId });

  return (
    <Card title="Trace" toolbar={<Link href="/history">All of history</Link>}>
      <Loaded query={traceQuery}>
        {(trace) => (
          <div className="scroll">
            <TraceTree nodes={trace.roots} />
          </div>
        )}
      </Loaded>
    </Card>
  );
}

type TraceTreeProps = { nodes: TraceNode[] };

function TraceTree({ nodes }: TraceTreeProps): ReactNode {
  return (
    <ul>
      {nodes.map((node) => (
        <li key={node.id}>
          {node.name}{" "}
          <span className="muted">
            {timeOfDay(node.at)} {actorName(node)}
          </span>
          <TraceTree nodes={node.children} />
        </li>
      ))}
    </ul>
  );
}

/** The time in a timestamp, in UTC and to the millisecond. */
function timeOfDay(timestamp: string): string {
  return timestamp.slice(
    "YYYY-MM-DDT".length,
    "YYYY-MM-DDThh:mm:ss.sss".length,
  );
}

/**
 * The user's name if the node has one, or else the kind of actor, which an actor's id has before
 * its colon.
 */
function actorName(node: TraceNode): string {
  const { username } = node.data as { username?: string };
  const [actorKind] = node.actor.split(":");
  return username ?? actorKind;
}
