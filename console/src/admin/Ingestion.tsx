// Whether robots' messages are being stored, and those that could not be read.

import type { ReactNode } from "react";

import { useResource } from "../api/queries";
import type { Schemas } from "../api/types";
import { formatTime } from "../ui/format";
import { Section } from "../ui/layout";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { type Column, timeColumn } from "../ui/table/column";
import { DataTable } from "../ui/table/DataTable";
import { ListTable } from "../ui/table/ListTable";

const STREAM_COLUMNS: Column<Schemas["StreamStatus"]>[] = [
  { header: "Stream", value: (stream) => stream.stream },
  { header: "Stored up to", value: (stream) => stream.cursor },
  { header: "Waiting", value: (stream) => stream.backlog },
];

const DEAD_LETTER_COLUMNS: Column<Schemas["RobotMessage"]>[] = [
  timeColumn("Time", (message) => message.timestamp),
  { header: "Subject", value: (message) => message.subject },
  { header: "Why", value: (message) => message.reason },
];

export function Ingestion(): ReactNode {
  return (
    <>
      <Section title="Streams">
        <Loaded query={useResource("/ops/ingestion")}>
          {({ natsConnected, gaps, streams }) => (
            <>
              {!natsConnected && (
                <Notice tone="bad">NATS is away, so no robot is heard.</Notice>
              )}
              {gaps.map((gap, index) => (
                <Notice key={index} tone="warn">
                  {formatTime(gap.noticedAt)}, {gap.stream}: {gap.reason}
                </Notice>
              ))}
              <DataTable
                name="streams"
                rows={streams}
                columns={STREAM_COLUMNS}
                idOf={(stream) => stream.stream}
                emptyText="There is no stream."
              />
            </>
          )}
        </Loaded>
      </Section>
      <Section title="Dead letters">
        <ListTable
          name="letters"
          path="/ops/dead-letters"
          columns={DEAD_LETTER_COLUMNS}
          idOf={(message) => message.position ?? message.timestamp}
          emptyText="Every message could be read."
        />
      </Section>
    </>
  );
}
