// Events as the log has them, oldest first.

import type { ReactNode } from "react";

import type { ListItem, Params, Path, Schemas } from "../api/types";
import { FoldedSection } from "../ui/FoldedSection";
import { inWords } from "../ui/format";
import { type Column, linkColumn, timeColumn } from "../ui/table/column";
import { jsonColumn } from "../ui/table/jsonColumn";
import { ListTable } from "../ui/table/ListTable";

type EventRecord = Schemas["EventRecord"];
type EventsPath = {
  [P in Path]: EventRecord extends ListItem<P> ? P : never;
}[Path];

/** One event can hold a large part of a map. */
const EVENTS_PER_REQUEST = 40;

const COLUMNS: Column<EventRecord>[] = [
  timeColumn("Time", (event) => event.recordedAt),
  { header: "Event", value: (event) => inWords(event.eventType) },
  linkColumn(
    "Cause",
    (event) => inWords(event.actor.split(":")[0]),
    (event) => `/history/${encodeURIComponent(event.correlationId)}`,
  ),
  jsonColumn("Content", (event) => event.payload),
];

type EventTableProps = {
  path: EventsPath;
  params: Params;
  filters?: ReactNode;
};

export function EventTable({
  path,
  params,
  filters,
}: EventTableProps): ReactNode {
  return (
    <ListTable
      name="events"
      // All these lists are alike, so that of the whole log stands for them in the types.
      path={path as "/events"}
      columns={COLUMNS}
      idOf={(event) => event.position}
      emptyText="There are no such events."
      params={{ ...params, limit: EVENTS_PER_REQUEST }}
      filters={filters}
    />
  );
}

type EventsSectionProps = { path: EventsPath; id: string };

/** The events of one thing. */
export function EventsSection({ path, id }: EventsSectionProps): ReactNode {
  return (
    <FoldedSection title="Events">
      <EventTable path={path} params={{ id }} />
    </FoldedSection>
  );
}
