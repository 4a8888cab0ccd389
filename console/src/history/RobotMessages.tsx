// What a robot said and was told in a period, and the replays of that.

import { Group } from "@mantine/core";
import type { ReactNode } from "react";

import { call } from "../api/client";
import type { Schemas } from "../api/types";
import { CommandButton } from "../ui/command/CommandButton";
import { FoldedSection } from "../ui/FoldedSection";
import { formatTime, toTimestamp } from "../ui/format";
import { Picker } from "../ui/Picker";
import {
  type Column,
  linkColumn,
  statusColumn,
  timeColumn,
} from "../ui/table/column";
import { jsonColumn } from "../ui/table/jsonColumn";
import { ListTable } from "../ui/table/ListTable";
import { navigate, useUrlState } from "../ui/url";
import { type Period, periodParams } from "./period";

const DIRECTIONS = [
  { value: "IN", label: "From the robot" },
  { value: "OUT", label: "To the robot" },
];

const MESSAGE_COLUMNS: Column<Schemas["RobotMessage"]>[] = [
  timeColumn("Time", (message) => message.timestamp),
  { header: "Kind", value: (message) => message.kind },
  jsonColumn("Content", (message) => message.payload ?? message.payloadBase64),
];

const REPLAY_COLUMNS: Column<Schemas["ReplaySession"]>[] = [
  linkColumn(
    "From",
    (replay) => formatTime(replay.fromTime),
    (replay) => `/history/replays/${replay.replaySessionId}`,
  ),
  timeColumn("To", (replay) => replay.toTime),
  statusColumn("Status", (replay) => replay.status),
];

type RobotMessagesProps = { robotId: string; period: Period };

export function RobotMessages({
  robotId,
  period,
}: RobotMessagesProps): ReactNode {
  const [direction] = useUrlState("direction");

  async function openReplay(): Promise<void> {
    const replay = await call("post", "/replay/sessions", {
      body: {
        robotId,
        fromTime: toTimestamp(period.fromMs),
        toTime: toTimestamp(period.toMs),
      },
    });
    navigate(`/history/replays/${replay.replaySessionId}`);
  }

  return (
    <>
      <FoldedSection title="Messages">
        <ListTable
          name="messages"
          path="/robots/{id}/messages"
          params={{ id: robotId, direction, ...periodParams(period) }}
          columns={MESSAGE_COLUMNS}
          idOf={(message) =>
            `${message.timestamp} ${message.subject} ${message.position}`
          }
          emptyText="There was no message."
          filters={
            <Picker
              label="Direction"
              name="direction"
              anyLabel="Both ways"
              options={DIRECTIONS}
            />
          }
        />
      </FoldedSection>
      <FoldedSection title="Replays">
        <Group>
          <CommandButton label="Replay its messages" command={openReplay} />
        </Group>
        <ListTable
          name="replays"
          path="/replay/sessions"
          params={{ robotId, order: "desc" }}
          columns={REPLAY_COLUMNS}
          idOf={(replay) => replay.replaySessionId}
          emptyText="A replay sends them again at their own pace, to everybody who has its link. No robot gets them."
        />
      </FoldedSection>
    </>
  );
}
